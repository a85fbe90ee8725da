/* What the exported hooks do, for a libucp that is already found. `ucxfix ping` calls it too. */
#ifndef UCXFIX_SHIM_H
#define UCXFIX_SHIM_H

#include <link.h>

#include "engine/session.h"

/* The libucp that the code at `caller` would have reached without the shim, or NULL. */
const struct libucp *libucp_for_caller(const void *caller);
/* Notes what the loaded objects' imports tell of the program. */
void inspect_program(struct launch *launch);

/* What the endpoint hooks need to know of a context, in one block from malloc. */
struct view {
    bool peers_local, allows_shm, checks_devices;
    size_t count;
    struct view_address {
        struct address address;
        char interface[16];
        bool enabled;
        bool passed_over; /* an IPv6 address of a device whose IPv4 address UCX takes */
    } addresses[];
};
/* As the plan leaves things, or as they were. NULL if memory is short. */
struct view *view_make(const struct state *state, bool planned);

/* Each object that UCX hands out is remembered with its library: two copies may be loaded. */
struct record {
    struct record *next;
    const void *object, *owner;
    const struct libucp *lib;
    struct config_notes *notes; /* of a config */
    struct view *view;          /* of a context, which owns it, and of its workers */
    struct peer *peer;          /* of an endpoint that is to be reported */
};
/* NULL if memory is short; the object's library is then found from the caller. */
struct record *record_new(const struct libucp *lib, const void *object);
void record_put(struct record *record);
struct record *record_find(const void *object);
struct record *record_take(const void *object);
/* Takes the endpoints of a worker, or of all workers if NULL, as a chain. */
struct record *record_take_endpoints(const void *worker);

/* Guards all use of arenas. False after a long wait, which can only be a deadlock with dlopen. */
bool engine_lock(void);
void engine_unlock(void);
/* dl_iterate_phdr, kept apart from forks: a child would inherit its lock for good. */
int walk_objects(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument);

ucx_status shim_config_read(const struct libucp *lib, const char *prefix, const char *file,
                            void **config);
ucx_status shim_config_modify(const struct libucp *lib, void *config, const char *name,
                              const char *value);
void shim_config_release(const struct libucp *lib, void *config);
ucx_status shim_init(const struct libucp *lib, unsigned major, unsigned minor,
                     const struct ucx_params *params, const void *config, void **context);
/* After a failure that no rule foresaw, names the variables that may have caused it. */
void name_suspects(const char *what);
void shim_cleanup(const struct libucp *lib, void *context);

ucx_status shim_worker_create(const struct libucp *lib, void *context, const void *params,
                              void **worker);
void shim_worker_destroy(const struct libucp *lib, void *worker);
ucx_status shim_listener_create(const struct libucp *lib, void *worker,
                                const struct ucx_listener_params *params, void **listener);
ucx_status shim_ep_create(const struct libucp *lib, void *worker,
                          const struct ucx_ep_params *params, void **ep);
void shim_ep_closing(void *ep);

/* An endpoint as it was asked for. */
struct peer {
    struct address address; /* no family if it was given by worker address */
    bool same_host, handles_failure, allows_shm;
    pid_t process; /* a forked child must not report its parent's endpoints */
};
void tally_watch_exit(void);
/* Counts the endpoint under the lanes that it has now, and frees its record. */
void tally_endpoint(struct record *record);
/* Does that for all endpoints of a worker, and writes the counts. */
void tally_worker(const void *worker);

#endif
