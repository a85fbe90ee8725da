#include "base/arena.h"

#include <errno.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
enum { CHUNK_SIZE = 0 }; /* a block for each allocation lets the sanitizer see overruns */
#else
enum { CHUNK_SIZE = 16 << 10 };
#endif
enum { ALIGNMENT = 8, MAX_HELD_FDS = 16, FIRST_CAPACITY = 4 };

struct chunk {
    struct chunk *next;
    size_t used, size;
    char bytes[];
};

struct run {
    struct arena *arena;
    jmp_buf escape;
    int fds[MAX_HELD_FDS];
    size_t fd_count;
};

static struct run *active;
static const char *failure;

const char *arena_run(struct arena *arena, void (*work)(void *), void *argument)
{
    struct run run = {.arena = arena}, *outer = active;
    active = &run;
    const char *volatile why = NULL;
    if (_setjmp(run.escape) == 0)
        work(argument);
    else
        why = failure;
    active = outer;
    return why;
}

void arena_free(struct arena *arena)
{
    while (arena->chunks) {
        struct chunk *next = arena->chunks->next;
        free(arena->chunks);
        arena->chunks = next;
    }
}

void give_up(const char *why)
{
    while (active->fd_count > 0)
        close(active->fds[--active->fd_count]);
    failure = why;
    _longjmp(active->escape, 1);
}

void give_up_if_starved(void)
{
    if (errno == EMFILE || errno == ENFILE)
        give_up("no free file descriptor");
    if (errno == ENOMEM || errno == ENOBUFS)
        give_up("out of memory");
}

int hold_fd(int fd)
{
    if (fd < 0)
        give_up_if_starved();
    else if (active->fd_count < MAX_HELD_FDS)
        active->fds[active->fd_count++] = fd;
    return fd;
}

void release_fd(const int *fd)
{
    int saved = errno;
    for (size_t i = 0; i < active->fd_count; i++)
        if (active->fds[i] == *fd)
            active->fds[i] = active->fds[--active->fd_count];
    if (*fd >= 0)
        close(*fd);
    errno = saved;
}

static struct chunk *add_chunk(size_t size)
{
    struct chunk *chunk = malloc(sizeof *chunk + size);
    if (!chunk)
        give_up("out of memory");
    *chunk = (struct chunk){.next = active->arena->chunks, .size = size};
    active->arena->chunks = chunk;
    return chunk;
}

void *allocate(size_t size)
{
    struct chunk *chunk = active->arena->chunks;
    if (!chunk || chunk->used + size > chunk->size)
        chunk = add_chunk(size > CHUNK_SIZE ? size : CHUNK_SIZE);
    void *memory = chunk->bytes + chunk->used;
    chunk->used += (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    return memset(memory, 0, size);
}

void *vector_grow(void *items, size_t count, size_t item_size)
{
    if (count == 0)
        return allocate(FIRST_CAPACITY * item_size);
    if (count >= FIRST_CAPACITY && (count & (count - 1)) == 0)
        return memcpy(allocate(2 * count * item_size), items, count * item_size);
    memset((char *)items + count * item_size, 0, item_size);
    return items;
}
