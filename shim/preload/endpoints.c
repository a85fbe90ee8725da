/* Workers, listeners and endpoints: watched as they come and go, never changed. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "preload/shim.h"

static struct view *view_of(const void *object)
{
    const struct record *record = record_find(object);
    return record ? record->view : NULL;
}

ucx_status shim_worker_create(const struct libucp *lib, void *context, const void *params,
                              void **worker)
{
    ucx_status status = lib->worker_create(context, params, worker);
    if (status != UCX_OK && view_of(context))
        name_suspects("a worker");
    struct record *record = status == UCX_OK ? record_new(lib, *worker) : NULL;
    if (record) {
        record->view = view_of(context);
        record_put(record);
    }
    return status;
}

void shim_worker_destroy(const struct libucp *lib, void *worker)
{
    int saved = errno;
    tally_worker(worker);
    free(record_take(worker));
    errno = saved;
    lib->worker_destroy(worker);
}

static const struct view_address *find_own(const struct view *view, struct address address)
{
    for (size_t i = 0; view && i < view->count; i++)
        if (address_equal(view->addresses[i].address, address))
            return &view->addresses[i];
    return NULL;
}

/* Connecting a datagram socket picks the source address and sends nothing. */
static struct address source_towards(struct address peer)
{
    struct sockaddr_storage socket_address;
    socklen_t length = address_to_socket(peer, &socket_address);
    struct sockaddr *plain = (struct sockaddr *)&socket_address;
    ((struct sockaddr_in *)&socket_address)->sin_port = htons(1);
    int fd = socket(peer.family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool known = fd >= 0 && connect(fd, plain, length) == 0 && getsockname(fd, plain, &length) == 0;
    if (fd >= 0)
        close(fd);
    return known ? address_from_socket(plain) : (struct address){0};
}

static void warn_if_unusable(const struct view *view, struct address own, const char *what)
{
    const struct view_address *found = find_own(view, own);
    char text[INET6_ADDRSTRLEN];
    if (found && !found->enabled && view->checks_devices)
        log_once(
            LOG_WARN,
            "%s uses the address %s of %s, a device that is not enabled, so UCX cannot connect "
            "over it; add %s to UCX_NET_DEVICES and tcp to UCX_TLS, or name the peer in "
            "UCXFIX_PEERS",
            what, address_into(text, own), found->interface, found->interface);
    else if (found && found->passed_over)
        log_once(LOG_WARN,
                 "%s uses the IPv6 address %s, but UCX takes the IPv4 address of %s; set "
                 "UCX_TCP_AF_PRIO=inet6,inet on both sides",
                 what, address_into(text, own), found->interface);
}

static bool some_address_is_unusable(const struct view *view)
{
    for (size_t i = 0; view && i < view->count; i++)
        if (!view->addresses[i].enabled || view->addresses[i].passed_over)
            return true;
    return false;
}

ucx_status shim_listener_create(const struct libucp *lib, void *worker,
                                const struct ucx_listener_params *params, void **listener)
{
    if (params && (params->field_mask & UCX_LISTENER_ADDRESS))
        warn_if_unusable(view_of(worker), address_from_socket(params->address.address),
                         "a listener");
    return lib->listener_create(worker, params, listener);
}

static struct address peer_address(const struct libucp *lib, const struct ucx_ep_params *params)
{
    ucx_status (*query)(void *request, struct ucx_request_attributes *attributes);
    struct ucx_request_attributes request = {.field_mask = UCX_REQUEST_CLIENT_ADDRESS};
    if (params->field_mask & UCX_EP_REQUEST)
        return libucp_release(lib) >= FIRST_WITH_TCP_MANAGER &&
                       BIND(lib, query, "ucp_conn_request_query") &&
                       query(params->request, &request) == UCX_OK
                   ? address_from_socket((struct sockaddr *)&request.client)
                   : (struct address){0};
    return address_from_socket(params->field_mask & UCX_EP_ADDRESS ? params->address.address
                                                                   : NULL);
}

static struct peer *describe_peer(const struct view *view, const struct ucx_ep_params *params,
                                  struct address address)
{
    struct peer *peer = malloc(sizeof *peer);
    if (!peer)
        return NULL;
    *peer = (struct peer){
        .address = address,
        .same_host = address.family ? address_is_loopback(address) || find_own(view, address)
                                    : view->peers_local,
        .handles_failure = (params->field_mask & UCX_EP_ERROR_MODE) && params->error_mode != 0,
        .allows_shm = view->allows_shm,
        .process = getpid(),
    };
    tally_watch_exit();
    return peer;
}

/* Where a client arrived is not known, so a server is warned only once UCX has turned it down. */
ucx_status shim_ep_create(const struct libucp *lib, void *worker,
                          const struct ucx_ep_params *params, void **ep)
{
    int saved = errno;
    const struct view *view = params ? view_of(worker) : NULL;
    bool reporting = view && log_wants(LOG_INFO), checking = some_address_is_unusable(view);
    struct address address =
        reporting || checking ? peer_address(lib, params) : (struct address){0};
    checking = checking && address.family && !(params->field_mask & UCX_EP_LOCAL_ADDRESS);
    bool accepting = checking && (params->field_mask & UCX_EP_REQUEST);
    if (checking && !accepting)
        warn_if_unusable(view, source_towards(address), "a connection");
    errno = saved;
    ucx_status status = lib->ep_create(worker, params, ep);
    saved = errno;
    if (accepting && status != UCX_OK)
        warn_if_unusable(view, source_towards(address), "a connection");
    struct record *record = status == UCX_OK ? record_new(lib, *ep) : NULL;
    if (record) {
        record->owner = worker;
        record->peer = reporting ? describe_peer(view, params, address) : NULL;
        record_put(record);
    }
    errno = saved;
    return status;
}

void shim_ep_closing(void *ep)
{
    int saved = errno;
    struct record *record = record_take(ep);
    if (record)
        tally_endpoint(record);
    errno = saved;
}
