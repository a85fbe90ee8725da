/* Lists of strings, and a buffer that grows. */
#ifndef UCXFIX_LIST_H
#define UCXFIX_LIST_H

#include "base/arena.h"
#include "base/text.h"

typedef VECTOR(const char *) strings;
typedef VECTOR(char) buffer;

/* Splits at any of `separators` and drops empty pieces. NULL gives an empty list. */
strings split(const char *text, const char *separators);
char *join(strings list, const char *separator);
bool contains(strings list, const char *item);
bool overlap(strings a, strings b);
bool same_items(strings a, strings b);
void append(strings *list, const char *item);
/* These two skip what the list already holds. */
void add(strings *list, const char *item);
void add_all(strings *list, strings items);
strings without(strings list, strings unwanted);
strings common(strings list, strings wanted);

/* Orders numbers inside names by value: eth2 before eth10. */
int natural_order(const char *a, const char *b);
void sort_naturally(strings list);

/* The one candidate that `word` is probably a slip for, else NULL. */
const char *near_miss(const char *word, strings candidates);
/* "; did you mean ...?", or "". */
const char *suggestion(const char *word, strings candidates);

void buffer_add(buffer *out, const char *bytes, size_t length);
const char *buffer_text(buffer out);

#endif
