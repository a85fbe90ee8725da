/* Each target defines one function, which runs inside an arena. */
#ifndef UCXFIX_FUZZ_H
#define UCXFIX_FUZZ_H

#include "cli/cli.h"

struct input {
    const char *bytes; /* with a NUL after them */
    size_t size;
};

void fuzz(struct input input);

/* Runs the engine on a snapshot; NULL stands for a small cluster node. */
void decide_on(const char *snapshot, const struct ruleset *rules, strings env, strings command);

#endif
