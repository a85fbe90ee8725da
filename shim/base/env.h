/* An environment as a value, so that rule tests and other processes can have their own. */
#ifndef UCXFIX_ENV_H
#define UCXFIX_ENV_H

#include "base/list.h"

/* This process's NAME=value entries. */
strings env_current(void);
const char *env_get(strings env, const char *name);
/* Without the blanks and quotes that env files leave; NULL if nothing remains. */
const char *env_word(strings env, const char *name);
long env_count(strings env, const char *name);

/* What was executed. Needs no arena and no /proc. */
const char *program_path(void);

#endif
