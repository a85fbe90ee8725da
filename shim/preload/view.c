#include <stdio.h>
#include <stdlib.h>

#include "preload/shim.h"

static struct state without_plan(const struct state *state)
{
    struct state plain = *state;
    plain.settings = (settings){0};
    EACH (entry, state->settings) {
        struct setting *setting = NEW(struct setting);
        *setting = **entry;
        setting->value = setting->before;
        *PUSH(plain.settings) = setting;
    }
    return plain;
}

static strings enabled_interfaces(const struct state *state, struct enabled enabled)
{
    strings names = {0};
    EACH (netdev, state->host->netdevs) {
        bool works = contains(enabled.tcp_devices, netdev->name) &&
                     (bridges_enabled(state) || !netdev_is_bridge(netdev));
        EACH (port, state->host->ports)
            works |= contains(enabled.rdma_devices, port->name) &&
                     port_serves(state->host, port, netdev);
        if (works)
            append(&names, netdev->name);
    }
    return names;
}

struct view *view_make(const struct state *planned_state, bool planned)
{
    struct state state = planned ? *planned_state : without_plan(planned_state);
    struct enabled enabled = enabled_now(&state);
    strings working = enabled_interfaces(&state, enabled);
    bool prefers_ipv4 = enabled.rdma_devices.count == 0 &&
                        equal(before(state_value(&state, "TCP_AF_PRIO") ?: "", ","), "inet");
    size_t count = 0;
    EACH (netdev, state.host->netdevs)
        count += netdev->addresses.count;
    struct view *view = calloc(1, sizeof *view + count * sizeof *view->addresses);
    if (!view)
        return NULL;
    view->peers_local = state.job->locality == PEERS_LOCAL;
    view->allows_shm = enabled.shm;
    view->checks_devices = state.offer->release >= FIRST_WITH_TCP_MANAGER;
    EACH (netdev, state.host->netdevs) {
        EACH (address, netdev->addresses) {
            struct view_address *entry = &view->addresses[view->count++];
            entry->address = *address;
            entry->enabled = contains(working, netdev->name);
            entry->passed_over =
                prefers_ipv4 && address->family == AF_INET6 && netdev_has_family(netdev, AF_INET);
            snprintf(entry->interface, sizeof entry->interface, "%s", netdev->name);
        }
    }
    return view;
}
