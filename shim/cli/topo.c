/* ucxfix topo: the node as a tree, and the distance from each GPU to each network device. */
#include <net/if_arp.h>
#include <string.h>

#include "base/env.h"
#include "cli/cli.h"

struct item {
    const char *name, *type, *details;
    const char *left_out; /* why the job will not use it, or NULL */
    struct place place;
    const struct gpu *gpu;
    bool is_adapter; /* a column of the distance table */
};
typedef VECTOR(struct item) items;

static const char closeness_names[][5] = {"PIX", "PXB", "PHB", "NODE", "SOCK", "SYS"};

static const char *speed_text(long megabits)
{
    if (megabits == UNKNOWN)
        return NULL;
    return megabits % 1000 ? format("%ld Mb/s", megabits) : format("%ld Gb/s", megabits / 1000);
}

static const char *why_not_enabled(const struct state *state, const char *device)
{
    const struct setting *list = setting_find(state->settings, KEY_DEVICES);
    if (!offer_has_device(state->offer, device))
        return format("UCX %s does not offer it", state->offer->version);
    if (contains(enabled_now(state).devices, device))
        return NULL;
    if (contains(devices_selected(state, list->value), device))
        return "UCX_TLS allows no transport on it";
    if (contains(selector_expand(state, "@broken"), device))
        return "it cannot be opened";
    const struct netdev *netdev = netdev_named(state->host, device);
    if (netdev && netdev->reach < REACH_OUTSIDE)
        return format("host-only: %s", netdev->reason);
    return setting_changed(list) ? format("rule %s", list->steps.at[0].rule)
                                 : "not in UCX_NET_DEVICES";
}

static struct item port_item(const struct state *state, const struct port *port)
{
    strings details = {0};
    add(&details, equal(port->link_layer, "Unknown") ? port->driver : port->link_layer);
    add(&details, port->state);
    add(&details, equal(port->state, "ACTIVE") ? speed_text(port->rate) : NULL);
    add(&details, equal(port->link_layer, "Ethernet") ? port->gid_types : NULL);
    add(&details, port->netdev ? format("with %s", port->netdev) : NULL);
    return (struct item){
        port->name,          "port",
        join(details, ", "), port_problem(port) ?: why_not_enabled(state, port->name),
        port->place,         .is_adapter = true};
}

static struct item netdev_item(const struct state *state, const struct netdev *netdev)
{
    const struct netdev *master = netdev_at(state->host, netdev->master);
    strings details = {0};
    bool has_port = false;
    add(&details, netdev->kind
                      ?: netdev->link_type == ARPHRD_INFINIBAND ? "IPoIB"
                     : netdev->link_type == ARPHRD_LOOPBACK     ? "loopback"
                                                                : "Ethernet");
    add(&details, speed_text(netdev->speed));
    EACH (address, netdev->addresses)
        add(&details, address_text(*address));
    EACH (port, state->host->ports)
        has_port |= equal(port->netdev, netdev->name);
    const char *left_out = !netdev->up ? "down"
                           : netdev_usable(state->host, netdev)
                               ? why_not_enabled(state, netdev->name)
                           : master ? format("part of %s", master->name)
                                    : "no address";
    return (struct item){
        netdev->name, "interface",   join(details, ", "),
        left_out,     netdev->place, .is_adapter = netdev->place.pci && netdev->up && !has_port};
}

static items list_items(const struct state *state)
{
    items all = {0};
    EACH (gpu, state->host->gpus) {
        const char *details = format("%s%s%s", gpu->model, gpu->partitioned ? ", MIG" : "",
                                     gpu == state->job->gpu ? ", this process's" : "");
        *PUSH(all) = (struct item){format("GPU%td", gpu - state->host->gpus.at),
                                   "gpu",
                                   details,
                                   gpu->accessible ? NULL : "this process may not open it",
                                   gpu->place,
                                   gpu};
    }
    EACH (port, state->host->ports)
        *PUSH(all) = port_item(state, port);
    EACH (netdev, state->host->netdevs)
        *PUSH(all) = netdev_item(state, netdev);
    return all;
}

/* The headings above an item: its NUMA node, its host bridge, and the bridges where paths fork. */
static strings headings(items all, const struct item *item)
{
    strings path = {0}, chain = split(item->place.pci, "/");
    if (chain.count == 0)
        return split("Virtual and other devices", "");
    append(&path, item->place.numa == UNKNOWN ? "NUMA node unknown"
                                              : format("NUMA node %ld", item->place.numa));
    append(&path, format("host bridge %s", after_prefix(chain.at[0], "pci") ?: chain.at[0]));
    for (size_t depth = 2; depth < chain.count; depth++) {
        const char *trunk = format("%s/", join((strings){chain.at, depth}, "/"));
        bool forks = false;
        EACH (other, all) {
            const char *branch = other->place.pci ? after_prefix(other->place.pci, trunk) : NULL;
            forks |= branch && strchr(branch, '/') && !equal(before(branch, "/"), chain.at[depth]);
        }
        if (forks)
            append(&path, format("switch %s", chain.at[depth - 1]));
    }
    return path;
}

struct branch {
    const char *label;
    const struct item *item;
    VECTOR(struct branch) children;
};

static struct branch *child_labelled(struct branch *parent, const char *label)
{
    size_t at = 0;
    for (; at < parent->children.count && !parent->children.at[at].item; at++) {
        int order = natural_order(parent->children.at[at].label, label);
        if (order == 0)
            return &parent->children.at[at];
        if (order > 0)
            break;
    }
    PUSH(parent->children);
    struct branch *slot = &parent->children.at[at];
    memmove(slot + 1, slot, (parent->children.count - 1 - at) * sizeof *slot);
    *slot = (struct branch){.label = label};
    return slot;
}

static void print_branch(const struct branch *branch, const char *indent)
{
    EACH (child, branch->children) {
        const struct item *item = child->item;
        bool last = child + 1 == child_end, top = !branch->label;
        printf("%s%s", indent, top ? "" : last ? "└─ " : "├─ ");
        if (!item)
            puts(styled(top ? BOLD : DIM, child->label));
        else
            printf("%s %s%s\n", padded(item->left_out ? DIM : GREEN, item->name, 12),
                   printable(item->details),
                   item->left_out ? styled(YELLOW, format("  [left out: %s]", item->left_out))
                                  : "");
        print_branch(child, format("%s%s", indent, top ? "" : last ? "   " : "│  "));
    }
}

static void print_tree(items all)
{
    struct branch root = {0};
    EACH (item, all) {
        struct branch *parent = &root;
        strings path = headings(all, item);
        EACH (label, path)
            parent = child_labelled(parent, *label);
        *PUSH(parent->children) = (struct branch){item->name, item};
    }
    print_branch(&root, "");
}

static const char *closeness(const struct state *state, const struct item *a, const struct item *b)
{
    return closeness_names[distance_between(state->host, a->place, b->place).closeness];
}

static void print_distances(const struct state *state, items all)
{
    printf("\n%-7s", "");
    EACH (column, all)
        if (column->is_adapter)
            fputs(padded(column->left_out ? DIM : BOLD, format("%s  ", column->name), 6), stdout);
    puts(styled(BOLD, "nearest"));
    EACH (row, all) {
        if (!row->gpu)
            continue;
        strings nearest = near_gpu_devices(state, row->gpu);
        fputs(padded(BOLD, row->name, 7), stdout);
        EACH (column, all)
            if (column->is_adapter)
                fputs(padded(contains(nearest, column->name) ? GREEN
                             : column->left_out              ? DIM
                                                             : PLAIN,
                             format("%-6s", closeness(state, row, column)),
                             display_width(column->name) + 2),
                      stdout);
        puts(nearest.count ? printable(join(nearest, ",")) : "none");
    }
    putchar('\n');
    puts(styled(DIM, "PIX one PCI switch    PXB several switches    PHB one host bridge"));
    puts(styled(DIM, "NODE one NUMA node    SOCK one socket         SYS across sockets"));
}

static const char *item_json(const struct state *state, items all, const struct item *item)
{
    strings distances = {0};
    EACH (other, all)
        if (item->gpu && other->is_adapter)
            append(&distances,
                   format("%s: \"%s\"", json_string(other->name), closeness(state, item, other)));
    const char *more =
        item->gpu ? format(", \"uuid\": %s, \"nearest\": %s, \"distances\": {%s}",
                           json_string(item->gpu->uuid),
                           json_strings(near_gpu_devices(state, item->gpu)), join(distances, ", "))
                  : "";
    const struct port *port = port_named(state->host, item->name);
    if (port)
        more = format(", \"state\": %s, \"rate_mbps\": %s, \"link_layer\": %s, \"driver\": %s, "
                      "\"gid_types\": %s, \"netdev\": %s",
                      json_string(port->state), json_number(port->rate),
                      json_string(port->link_layer), json_string(port->driver),
                      json_strings(split(port->gid_types, ",")), json_string(port->netdev));
    return format(
        "\n    {\"name\": %s, \"details\": %s, \"numa\": %s, \"pci\": %s, \"left_out\": %s%s}",
        json_string(item->name), json_string(item->details), json_number(item->place.numa),
        json_strings(split(item->place.pci, "/")), json_string(item->left_out), more);
}

static void print_json(const struct state *state, items all)
{
    strings types = split("gpu port interface", " ");
    printf("{\n  \"format\": 1,\n  \"hostname\": %s", json_string(state->host->name));
    EACH (type, types) {
        strings entries = {0};
        EACH (item, all)
            if (equal(item->type, *type))
                append(&entries, item_json(state, all, item));
        printf(",\n  \"%ss\": [%s]", *type, join(entries, ","));
    }
    puts("\n}");
}

int verb_topo(strings words)
{
    struct subject subject = {.env = env_current()};
    bool json = false;
    const struct flag flags[] = {
        {"--json", NULL, "print the same as JSON", .on = &json},
        SUBJECT_FLAGS(subject),
        {0},
    };
    const struct usage usage = {
        "topo [OPTION]...",
        "Shows the node's GPUs, RDMA ports and interfaces, what is left out and why.",
        flags,
    };
    parse_arguments(words, &usage);
    const struct state *state = &examine(&subject)->state;
    items all = list_items(state);
    if (json) {
        print_json(state, all);
        return EXIT_FINE;
    }
    printf("%s\n\n", styled(BOLD, format("%s, UCX %s", state->host->name, state->offer->version)));
    print_tree(all);
    if (state->host->gpus.count > 0)
        print_distances(state, all);
    return EXIT_FINE;
}
