/* The grammar of `when`, which evaluating and checking share. */
#ifndef UCXFIX_CONDITIONS_H
#define UCXFIX_CONDITIONS_H

#include "engine/state.h"

/* The entries of a condition that are not facts. */
#define COMBINERS "not any all env setting settings unset"

struct comparison {
    const char *sign, *operand;
};
typedef VECTOR(struct comparison) comparisons;

/* Splits ">= 1.12, <1.16" into its parts, all of which must hold. */
comparisons parse_comparisons(const char *text);

/* A value alone is a list of one. */
struct node alternatives(const struct node *node);

#endif
