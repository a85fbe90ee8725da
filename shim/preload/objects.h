/* The loaded objects of this process, read from their dynamic sections. */
#ifndef UCXFIX_OBJECTS_H
#define UCXFIX_OBJECTS_H

#include <link.h>
#include <stdbool.h>

struct object {
    const char *path;
    ElfW(Addr) base;
    const ElfW(Dyn) *dynamic;
};

bool object_containing(const void *address, struct object *object);
/* The address that the loader has bound one of its ucp_* imports to, the shim's own aside. */
const void *object_bound_import(const struct object *object);
/* Writes the path of the loaded object at `index`. False past the last. */
bool object_path_at(size_t index, char *path, size_t size);

#endif
