/* What is wrong with a rule's `when`, found when its file is loaded. */
#include <string.h>

#include "engine/conditions.h"

static bool is_operand(enum fact_type type, const char *operand)
{
    const struct fact *other = fact_named(operand);
    if (other || is_glob(operand))
        return !other || other->type == type;
    return type == FACT_VERSION ? is_digit(*operand) && !operand[strspn(operand, DIGITS ".")]
                                : parse_size(operand) != UNKNOWN;
}

static void check_pattern(const struct fact *fact, const struct node *pattern, problems *found)
{
    static const char peers[] = "local remote unknown";
    comparisons parts = parse_comparisons(pattern->text);
    bool valid = parts.count > 0;
    EACH (part, parts)
        valid &= (!*part->sign || among(part->sign, "< <= > >= = == !=")) &&
                 is_operand(fact->type, part->operand);
    if (fact->type == FACT_FLAG && truth_of(pattern->text) == UNKNOWN)
        report_error(found, pattern->at, "\"%s\" is true or false, not \"%s\"", fact->name,
                     pattern->text);
    if ((fact->type == FACT_NUMBER || fact->type == FACT_VERSION) && !valid &&
        !equal(pattern->text, "unknown"))
        report_error(found, pattern->at, "\"%s\" takes a comparison such as \"%s\", not \"%s\"",
                     fact->name, fact->type == FACT_VERSION ? ">=1.12" : ">=16", pattern->text);
    if (equal(fact->name, "peers") && !is_glob(pattern->text) && !among(pattern->text, peers))
        report_error(found, pattern->at, "\"peers\" is local, remote or unknown, not \"%s\"%s",
                     pattern->text, suggestion(pattern->text, split(peers, " ")));
}

static void check_values(const struct node *entry, const struct fact *fact, problems *found)
{
    struct node list = alternatives(entry);
    if (list.children.count == 0)
        report_warning(found, entry->at, "the list for \"%s\" is empty, so it never holds",
                       entry->name);
    EACH (pattern, list.children) {
        if (pattern->kind > NODE_FLAG)
            report_error(found, entry->at, "\"%s\" takes a value or a list of values", entry->name);
        else if (fact)
            check_pattern(fact, pattern, found);
    }
}

/* A setting may stand directly in `when`: with UCX_ in front, or as a well-known key. */
static void check_name(const struct node *entry, problems *found)
{
    struct schema well_known = schema_well_known(NEWEST_RELEASE);
    strings names = split(COMBINERS, " ");
    if (after_prefix(upper(entry->name), "UCX_") || schema_find(&well_known, key_name(entry->name)))
        return;
    for (size_t i = 0; i < fact_count; i++)
        append(&names, facts[i].name);
    report_error(found, entry->at, "unknown fact \"%s\"%s", entry->name,
                 suggestion(entry->name, names));
}

static void check_entry(const struct node *entry, problems *found)
{
    const struct fact *fact = fact_named(entry->name);
    if (among(entry->name, "not any all") && entry->kind == NODE_LIST) {
        EACH (child, entry->children)
            condition_check(child, found);
    } else if (among(entry->name, "not any all")) {
        condition_check(entry, found);
    } else if (among(entry->name, "env setting settings") && entry->kind == NODE_GROUP) {
        EACH (child, entry->children)
            check_values(child, NULL, found);
    } else if (among(entry->name, "setting settings")) {
        report_error(found, entry->at, "\"%s\" takes a group, as in { TLS = \"rc\"; }",
                     entry->name);
    } else {
        if (!fact && !among(entry->name, COMBINERS))
            check_name(entry, found);
        check_values(entry, fact, found);
    }
}

void condition_check(const struct node *when, problems *found)
{
    if (when->kind != NODE_GROUP) {
        report_error(found, when->at, "a condition is a group, as in { hostname = \"gpu*\"; }");
        return;
    }
    EACH (entry, when->children)
        check_entry(entry, found);
}
