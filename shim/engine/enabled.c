/* What UCX would enable, given the settings as they stand. */
#include "engine/state.h"

bool bridges_enabled(const struct state *state)
{
    return state->offer->release < FIRST_WITHOUT_BRIDGES ||
           truth_of(state_value(state, "TCP_BRIDGE_ENABLE")) == 1;
}

bool is_rdma_device(const struct state *state, const char *device)
{
    EACH (resource, state->offer->resources)
        if (equal(resource->device, device))
            return !equal(resource->transport, "tcp");
    return false;
}

/* A bridge that the job needs counts as enabled: a later rule sees to it. */
struct enabled enabled_now(const struct state *state)
{
    struct enabled enabled = {0};
    struct name_list tls = name_list_parse(state_value(state, KEY_TLS));
    strings devices = devices_selected(state, state_value(state, KEY_DEVICES)), refused = {0};
    EACH (resource, state->offer->resources) {
        const char *transport = resource->transport;
        if (contains(refused, transport) ||
            (resource->device && !contains(devices, resource->device)))
            continue;
        if (!contains(enabled.transports, transport) &&
            !tls_allows(tls, transport, state->offer->release)) {
            append(&refused, transport);
            continue;
        }
        add(&enabled.transports, transport);
        add(&enabled.devices, resource->device);
        add(equal(transport, "tcp") ? &enabled.tcp_devices : &enabled.rdma_devices,
            resource->device);
        enabled.shm |= !resource->device && transport_family(transport) == FAMILY_SHM;
    }
    return enabled;
}

/* Under UNIFIED_MODE, one more device would break a job with a rank that lacks the shim. */
bool may_run_on_memory_alone(const struct state *state)
{
    const struct job *job = state->job;
    bool surely_local = job->is_mpi && job->locality == PEERS_LOCAL;
    bool unified = truth_of(state_value(state, "UNIFIED_MODE")) == 1 &&
                   job->locality != PEERS_REMOTE && !job->dials;
    return (surely_local || unified) && enabled_now(state).shm;
}

static bool has_enabled_port(const struct state *state, strings enabled, const char *interface)
{
    const struct netdev *netdev = netdev_named(state->host, interface);
    EACH (port, state->host->ports)
        if (contains(enabled, port->name) && port_serves(state->host, port, netdev))
            return true;
    return false;
}

/* rdmacm connects through the port under the address, and UCX refuses one that is not enabled. */
bool rdmacm_usable(const struct state *state)
{
    strings enabled = enabled_now(state).rdma_devices;
    if (enabled.count == 0 || !contains(state->offer->managers, "rdmacm"))
        return false;
    bool serves_network = state->job->network.count == 0 || !state->job->dials;
    EACH (interface, state->job->network)
        serves_network |= has_enabled_port(state, enabled, *interface);
    return serves_network;
}
