/* Folds endpoints by the lanes that they got, so that 10,000 of them give a few lines. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/shim.h"

enum { MAX_GROUPS = 16 };

static struct group {
    const char *remark;
    long count;
    char lanes[MAX_LANES_TEXT];
    struct address example;
    bool same_host, several_peers, announced;
} groups[MAX_GROUPS + 1]; /* the last takes all that do not fit */

static _Atomic pid_t watcher; /* the process that has endpoints to report */

static const char *remark_on(const struct peer *peer, const char *lanes, bool same_host)
{
    bool by_memory = strstr(lanes, "posix/") || strstr(lanes, "sysv/") || strstr(lanes, "xpmem/") ||
                     strstr(lanes, "self/");
    if (!same_host || by_memory || !strstr(lanes, "tcp/"))
        return "";
    if (!peer->allows_shm)
        return "; TCP although on this host, as UCX_TLS allows no shared memory (with it, see "
               "UCXFIX_PROFILE=local-shm)";
    if (peer->handles_failure)
        return "; TCP although on this host, as the program asks for peer-failure handling, which "
               "shared memory lacks on one side or both: UCXFIX_PROFILE=local-shm turns it on";
    return "; TCP although on this host, as the peer allows no shared memory or is in another IPC "
           "namespace (UCXFIX_PROFILE=local-shm cannot help there)";
}

static void announce(struct group *group)
{
    char address[INET6_ADDRSTRLEN], peers[INET6_ADDRSTRLEN + 32] = "";
    if (group->example.family)
        snprintf(peers, sizeof peers, " to %s%s", address_into(address, group->example),
                 group->several_peers ? " and others" : "");
    log_line(LOG_INFO, "%ld endpoint%s%s%s used %s%s", group->count, group->count == 1 ? "" : "s",
             peers, group->same_host ? " on this host" : "",
             *group->lanes ? group->lanes : "no transport: not connected", group->remark);
    group->count = 0;
    group->several_peers = false;
    group->announced = true;
}

static struct group *group_for(const char *lanes, const char *remark, bool same_host)
{
    struct group *group = groups;
    for (; group < groups + MAX_GROUPS && group->remark; group++)
        if (group->remark == remark && group->same_host == same_host && equal(group->lanes, lanes))
            return group;
    bool overflow = group == groups + MAX_GROUPS;
    stpcpy(group->lanes, overflow ? "other transports" : lanes);
    group->remark = overflow ? "" : remark;
    group->same_host = same_host && !overflow;
    return group;
}

static void count_endpoint(const struct record *record, bool announce_first)
{
    char lanes[MAX_LANES_TEXT];
    const struct peer *peer = record->peer;
    libucp_lanes(record->lib, (void *)record->object, lanes);
    bool same_host = peer->same_host || strstr(lanes, "/memory") || among("tcp/lo", lanes);
    if (!engine_lock())
        return;
    struct group *group = group_for(lanes, remark_on(peer, lanes, same_host), same_host);
    group->several_peers |= group->count > 0 && !address_equal(group->example, peer->address);
    group->example = peer->address;
    group->count++;
    if (announce_first && !group->announced)
        announce(group);
    engine_unlock();
}

/* The first endpoint of a kind to close is told at once, in case the process is killed later. */
void tally_endpoint(struct record *record)
{
    if (record->peer && record->peer->process == getpid())
        count_endpoint(record, record->owner != NULL);
    free(record->peer);
    free(record);
}

static void flush(void)
{
    if (watcher != getpid() || !engine_lock())
        return;
    EACH_ROW (group, groups)
        if (group->count > 0)
            announce(group);
    engine_unlock();
}

void tally_worker(const void *worker)
{
    for (struct record *record = record_take_endpoints(worker), *next; record; record = next) {
        next = record->next;
        record->owner = NULL;
        tally_endpoint(record);
    }
    flush();
}

static void tally_all(void)
{
    tally_worker(NULL);
}

void tally_watch_exit(void)
{
    pid_t earlier = atomic_exchange(&watcher, getpid());
    if (earlier == 0)
        atexit(tally_all);
}
