/* The table of UCX's objects, and the shim's two locks. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "preload/shim.h"

enum { BUCKETS = 1021, DEADLOCK_SECONDS = 30, FORK_WAIT_SECONDS = 5 };

static struct record *buckets[BUCKETS];
static pthread_mutex_t table_mutex =
    PTHREAD_MUTEX_INITIALIZER; /* never held across a call to UCX */
static pthread_mutex_t engine_mutex = PTHREAD_MUTEX_INITIALIZER;

static bool lock_within(pthread_mutex_t *mutex, int seconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    return pthread_mutex_timedlock(mutex, &deadline) == 0;
}

/* A fork waits for the shim to finish, so that the child inherits no lock of the loader or of UCX
 * that the shim made a thread take. It does not wait for ever: that thread may need the fork's. */
static _Atomic pthread_t forking_thread;

static void before_fork(void)
{
    if (!lock_within(&engine_mutex, FORK_WAIT_SECONDS))
        return;
    if (lock_within(&table_mutex, FORK_WAIT_SECONDS))
        forking_thread = pthread_self();
    else
        pthread_mutex_unlock(&engine_mutex);
}

static void after_fork(void)
{
    if (!pthread_equal(forking_thread, pthread_self()))
        return;
    forking_thread = 0;
    pthread_mutex_unlock(&table_mutex);
    pthread_mutex_unlock(&engine_mutex);
}

static void in_child(void)
{
    after_fork();
    table_mutex = engine_mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void handle_forks(void)
{
    pthread_atfork(before_fork, after_fork, in_child);
}

static void prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, handle_forks);
}

bool engine_lock(void)
{
    prepare();
    return lock_within(&engine_mutex, DEADLOCK_SECONDS);
}

void engine_unlock(void)
{
    pthread_mutex_unlock(&engine_mutex);
}

int walk_objects(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument)
{
    prepare();
    pthread_mutex_lock(&table_mutex);
    int result = dl_iterate_phdr(visit, argument);
    pthread_mutex_unlock(&table_mutex);
    return result;
}

/* Locks the table, and gives the link that leads to the object's record or ends its chain. */
static struct record **lock_link(const void *object)
{
    prepare();
    pthread_mutex_lock(&table_mutex);
    struct record **link = &buckets[(uintptr_t)object % BUCKETS];
    while (*link && (*link)->object != object)
        link = &(*link)->next;
    return link;
}

struct record *record_new(const struct libucp *lib, const void *object)
{
    int saved = errno;
    struct record *record = malloc(sizeof *record);
    if (record)
        *record = (struct record){.lib = lib, .object = object};
    errno = saved;
    return record;
}

/* A record at the same address is stale: UCX freed that object out of the shim's sight. */
void record_put(struct record *record)
{
    struct record **link = lock_link(record->object), *stale = *link;
    record->next = stale ? stale->next : NULL;
    __atomic_store_n(link, record, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&table_mutex);
    if (stale)
        free(stale->peer);
    free(stale);
}

struct record *record_find(const void *object)
{
    struct record *record = *lock_link(object);
    pthread_mutex_unlock(&table_mutex);
    return record;
}

struct record *record_take(const void *object)
{
    struct record **link = lock_link(object), *record = *link;
    if (record)
        *link = record->next;
    pthread_mutex_unlock(&table_mutex);
    return record;
}

struct record *record_take_endpoints(const void *worker)
{
    struct record *taken = NULL;
    lock_link(NULL);
    for (size_t i = 0; i < BUCKETS; i++) {
        for (struct record **link = &buckets[i], *record; (record = *link);) {
            if (worker ? record->owner != worker : !record->peer) {
                link = &record->next;
                continue;
            }
            *link = record->next;
            record->next = taken;
            taken = record;
        }
    }
    pthread_mutex_unlock(&table_mutex);
    return taken;
}
