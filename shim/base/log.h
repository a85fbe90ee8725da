/* The shim's log. It needs no arena and no lock, keeps no descriptor and leaves errno alone. */
#ifndef UCXFIX_LOG_H
#define UCXFIX_LOG_H

#include "base/text.h"

enum log_level { LOG_QUIET, LOG_WARN, LOG_INFO, LOG_DEBUG };

/* `destination` is NULL for stderr, "syslog", or a path with %h and %p. The first call holds. */
void log_open(enum log_level level, const char *destination);
bool log_wants(enum log_level level);
PRINTF(2) void log_line(enum log_level level, const char *pattern, ...);
/* Skips a line that this process has already written. */
PRINTF(2) void log_once(enum log_level level, const char *pattern, ...);

#endif
