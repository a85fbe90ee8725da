/* Gathers and decides: the one path that the shim and the dry run share. */
#ifndef UCXFIX_SESSION_H
#define UCXFIX_SESSION_H

#include "engine/state.h"

enum mode { MODE_FIX, MODE_REPORT, MODE_OFF };

/* The UCXFIX_ variables, over the defaults that rule files give. */
struct options {
    enum mode mode;
    enum log_level log_level;
    const char *log_file;
    strings profiles, skipped_rules;
    strings complaints;
};
struct options options_read(strings env, const struct ruleset *rules);

struct session {
    const struct ruleset *rules;
    struct options options;
    struct launch launch;
    struct setting_sources sources;
    struct host host;
    struct offer offer;
    struct job job;
    struct state state;
};

/* Fills in `state` from a host, an offer and a job that are already there. */
void session_decide(struct session *session, bool spelling_only);
/* Gathers this host and job, and decides with what `lib` offers. `offer` must be described.
 * Unless `thorough`, UCX is not asked where the answer cannot matter. */
void session_run_live(struct session *session, const struct libucp *lib, bool thorough);
/* Everything to say besides the changes, in order. */
strings session_warnings(const struct session *session);

#endif
