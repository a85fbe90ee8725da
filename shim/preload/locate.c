/* Finds the real libucp. Under Python it is RTLD_LOCAL, a wheel renames it, and there may be two.
 */
#include <dlfcn.h>
#include <stdatomic.h>

#include "preload/objects.h"
#include "preload/shim.h"

#define LANDMARK "ucp_get_version"

enum { MAX_LIBRARIES = 32 };

/* Filled without a lock, since the caller may hold the loader's. A race only makes a twin. */
static struct known {
    struct libucp lib;
    const void *dynamic;
    atomic_bool ready;
} known[MAX_LIBRARIES];
static atomic_size_t known_count;

static const struct libucp *known_library(const struct object *object)
{
    for (size_t i = 0; i < known_count && i < MAX_LIBRARIES; i++)
        if (known[i].ready && known[i].dynamic == object->dynamic)
            return &known[i].lib;
    return NULL;
}

static void *handle_of(const char *path)
{
    void *handle = dlopen(*path ? path : NULL, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        dlerror();
    return handle;
}

/* The handle is never closed, which pins the library. Calls go on to the next preload, if any. */
static const struct libucp *library_with(const void *landmark)
{
    struct object object;
    struct libucp lib;
    if (!landmark || !object_containing(landmark, &object))
        return NULL;
    const struct libucp *found = known_library(&object);
    if (found)
        return found;
    bool is_global = find_symbol(RTLD_NEXT, LANDMARK) == landmark;
    void *handle = handle_of(object.path) ?: (is_global ? RTLD_NEXT : NULL);
    if (!libucp_bind(&lib, handle, is_global ? RTLD_NEXT : handle))
        return NULL;
    size_t slot = known_count++;
    if (slot >= MAX_LIBRARIES)
        return known_library(&object);
    known[slot].lib = lib;
    known[slot].dynamic = object.dynamic;
    known[slot].ready = true;
    return &known[slot].lib;
}

/* Looks in the object and in what it depends on. */
static const struct libucp *library_seen_from(const char *path)
{
    void *handle = handle_of(path);
    if (!handle)
        return NULL;
    const struct libucp *lib = library_with(find_symbol(handle, LANDMARK));
    dlclose(handle);
    return lib;
}

static const struct libucp *library_bound_to(const struct object *caller)
{
    struct object target;
    const void *bound = object_bound_import(caller);
    if (!bound || !object_containing(bound, &target))
        return NULL;
    return known_library(&target) ?: library_seen_from(target.path);
}

static const struct libucp *any_library(void)
{
    char path[1024];
    const struct libucp *lib = NULL;
    for (size_t i = 0; !lib && object_path_at(i, path, sizeof path); i++)
        lib = library_seen_from(path);
    return lib;
}

const struct libucp *libucp_for_caller(const void *caller)
{
    struct object object;
    bool placed = object_containing(caller, &object);
    const struct libucp *lib = placed ? known_library(&object) ?: library_bound_to(&object) : NULL;
    lib = lib ?: library_with(find_symbol(RTLD_NEXT, LANDMARK));
    return lib ?: (placed ? library_seen_from(object.path) : NULL) ?: any_library();
}
