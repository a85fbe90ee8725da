/* Values that UCX's parser rejects. Each guess is kept only if that parser takes it. */
#include <string.h>

#include "engine/state.h"

static const char *without_any(const char *text, const char *unwanted)
{
    return join(split(text, unwanted), "");
}

/* "1.5 MiB" and "64 kilobytes". */
static const char *guess_size(const char *word)
{
    const char *whole = copy_part(word, strspn(word, DIGITS)), *rest = word + strlen(whole);
    const char *decimals = *rest == '.' ? copy_part(rest + 1, strspn(rest + 1, DIGITS)) : "";
    const char *unit = rest + (*rest == '.') + strlen(decimals);
    if (!*whole || strlen(whole) > 6 || strlen(decimals) > 3 || !is_one_of(*unit, "bkmg") ||
        !(!unit[1] || among(unit + 1, "b i ib byte bytes yte ytes ilobytes egabytes igabytes")))
        return NULL;
    if (!*decimals)
        return format("%s%c", whole, *upper(unit));
    long thousandths = parse_count(format("%s%.3s", whole, format("%s00", decimals)));
    return format("%ld", thousandths * parse_size(format("1%c", *unit)) / 1000);
}

static const char *guess_time(const char *word)
{
    static const struct {
        char unit[3], spellings[40];
    } units[] = {{"s", "sec secs second seconds"},
                 {"ms", "msec msecs millisecond milliseconds"},
                 {"us", "usec usecs microsecond microseconds"},
                 {"m", "min mins minute minutes"}};
    size_t length = strspn(word, DIGITS ".");
    EACH_ROW (row, units)
        if (length > 0 && among(word + length, row->spellings))
            return format("%.*s%s", (int)length, word, row->unit);
    return NULL;
}

static const char *guess_choice(const char *word, const char *syntax)
{
    strings choices = split(after_prefix(syntax, "list:") ?: syntax, "|");
    if (choices.count < 2)
        return NULL;
    if (truth_of(word) != UNKNOWN)
        return truth_of(word) ? "y" : "n";
    EACH (choice, choices)
        if (equal_in_any_case(without_any(*choice, "_-"), without_any(word, "_-")))
            return *choice;
    const char *meant = strlen(word) > 4 ? near_miss(word, choices) : NULL;
    return meant && edit_distance(word, lower(meant)) == 1 ? meant : NULL;
}

static strings guesses(const char *value, const char *syntax)
{
    const char *word = lower(without_any(value, BLANKS));
    strings list = {0};
    add(&list, value);
    add(&list, guess_choice(word, syntax));
    if (!among(syntax, "number range") && !after_prefix(syntax, "list:"))
        add(&list, guess_size(word));
    add(&list, guess_time(word));
    if (among(word, "infinity infinite unlimited"))
        add(&list, "inf");
    if (equal(syntax, "range"))
        add(&list, join(split(word, ":.,"), "-"));
    add(&list, join(split(lower(value), ",;|\"'" BLANKS), ","));
    add(&list, word);
    return list;
}

static const char *syntax_in_words(const char *syntax)
{
    if (strchr(syntax, '|'))
        return format("%s %s", after_prefix(syntax, "list:") ? "a list of" : "one of",
                      join(split(after_prefix(syntax, "list:") ?: syntax, "|"), ", "));
    return among(syntax, "number size time range") ? format("a %s", syntax) : "another form";
}

struct spelling respell_value(const struct state *state, const struct setting *setting,
                              const char *value)
{
    const char *syntax = key_syntax(setting->key), *lost = NULL;
    const char *bare = cut_assignment(state, setting, unwrap(value), &lost);
    const char *why = format("UCX rejects that: it takes %s", syntax_in_words(syntax));
    strings list = *bare ? guesses(bare, syntax) : (strings){0};
    if (lost)
        why = format("\"%.80s\" is a second assignment that ran into it, and is not applied", lost);
    EACH (guess, list)
        if (key_accepts(setting->key, *guess))
            return (struct spelling){.value = *guess, .why = why};
    return (struct spelling){.why = *bare ? why : "UCX rejects an empty value"};
}
