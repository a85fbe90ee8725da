/* What a UCX offers on a host: its transports, devices, connection managers and keys. */
#ifndef UCXFIX_OFFER_H
#define UCXFIX_OFFER_H

#include "facts/host.h"
#include "ucx/keys.h"
#include "ucx/transports.h"

struct resource {
    const char *transport;
    const char *device; /* NULL unless it is a network device */
    bool broken;        /* listed, but it failed to open */
};

struct offer {
    const char *version;
    long release;
    bool assumed;
    /* Bridges are always here, though from 1.16 on they need TCP_BRIDGE_ENABLE. */
    VECTOR(struct resource) resources;
    strings managers;
    strings file_settings; /* NAME=value, from ucx.conf */
    struct schema schema;
};

/* The release in "1.13" or "1.13.1", or UNKNOWN. */
long release_of_version(const char *version);
/* Sets the version, the keys and what ucx.conf holds. Loads no module. */
void offer_describe(struct offer *offer, const struct libucp *lib, strings env);
/* Loads UCX's transport modules, as ucp_init would, so that their keys are known. */
void offer_load_modules(const struct libucp *lib);
/* Both fill in the resources and managers: from what the host shows, or by asking UCX. */
void offer_assume(struct offer *offer, const struct host *host);
void offer_query(struct offer *offer, const struct libucp *lib, const struct host *host);

bool offer_has_transport(const struct offer *offer, const char *transport);
bool offer_has_device(const struct offer *offer, const char *device);

/* Whether some usable port has a driver that UCX is not known to work with. */
bool has_unproven_driver(const struct host *host);
/* Marks those of the resources from `first` on that cannot be opened in memory domain `domain`. */
void probe_resources(struct offer *offer, size_t first, const struct libucp *lib, void *domain,
                     const struct host *host);

strings conf_files_read(const struct libucp *lib, strings env);

#endif
