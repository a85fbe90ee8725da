/* A described host and a way to run rules on it, with no I/O but the rule file. */
#ifndef UCXFIX_FIXTURE_H
#define UCXFIX_FIXTURE_H

#include <criterion/criterion.h>

#include "cli/cli.h"

/* Each test runs inside an arena. */
#define CHECK(suite, name)                                                                         \
    static void suite##_##name##_body(void *unused);                                               \
    Test(suite, name)                                                                              \
    {                                                                                              \
        run_in_arena(suite##_##name##_body);                                                       \
    }                                                                                              \
    static void suite##_##name##_body(void *unused)

void run_in_arena(void (*body)(void *));

/* Snapshot records of a node with eth0, ib0 on mlx5_0, a port that is down, docker0 and lo. */
extern const char cluster_node[];
/* The same without RDMA. */
extern const char plain_node[];

struct scene {
    const char *node, *version;
    const char *env; /* NAME=value entries, separated by "|" */
    const char *rules, *command;
};
struct session *play(struct scene scene);
const char *outcome(struct scene scene, const char *key);

#endif
