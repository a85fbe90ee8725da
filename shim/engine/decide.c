/* Runs the rules in order, and keeps the record of what each did. */
#include <string.h>

#include "engine/state.h"

enum { MAX_SHOWN = 300, MAX_STEPS = 64 };

struct setting *state_setting(struct state *state, const char *name)
{
    return setting_get(&state->settings, state->offer, name);
}

const char *state_value(const struct state *state, const char *name)
{
    const struct setting *setting = setting_find(state->settings, name);
    const struct key *key = setting ? NULL : schema_find(&state->offer->schema, name);
    return setting ? setting->value : key ? key->fallback : NULL;
}

/* Overruling a person, or repairing what a rule chose, is said; filling in what nobody set is
 * routine. */
void change(struct state *state, struct setting *setting, const char *value, const char *why)
{
    const struct rule *rule = state->rule;
    bool overrules = setting->source != FROM_DEFAULT || (why && setting->chosen);
    struct step step = {
        .rule = rule->name,
        .place = position_text(rule->at),
        .why = why ?: rule->why ?: "the rule gives no reason",
        .level = rule->level ?: (overrules ? LOG_WARN : LOG_INFO),
    };
    setting->value = value;
    setting->dropped = false;
    if (setting->steps.count == MAX_STEPS)
        setting->steps.count--;
    *PUSH(setting->steps) = step;
}

void note(struct state *state, enum log_level level, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    const char *text = format_list(pattern, arguments);
    va_end(arguments);
    text = state->rule ? format("%s (rule %s)", text, state->rule->name) : text;
    EACH (earlier, state->notes)
        if (equal(earlier->text, text))
            return;
    *PUSH(state->notes) = (struct note){text, level};
}

static bool is_skipped(const struct state *state, const struct rule *rule)
{
    EACH (pattern, state->skipped_rules)
        if (glob_matches(*pattern, rule->name))
            return true;
    return false;
}

void decide(struct state *state, const struct ruleset *set)
{
    EACH (rule, set->rules) {
        if (is_skipped(state, rule) || (rule->when && !condition_holds(state, rule->when)))
            continue;
        state->rule = rule;
        EACH (action, rule->actions)
            action_run(state, action);
    }
    state->rule = NULL;
}

bool plan_is_empty(const struct state *state)
{
    EACH (setting, state->settings)
        if (setting_changed(*setting))
            return false;
    return state->notes.count == 0 && !state->raises_memlock;
}

static const char *quoted(const char *value)
{
    return format("\"%.*s%s\"", MAX_SHOWN, value, strlen(value) > MAX_SHOWN ? "..." : "");
}

struct note change_note(const struct setting *setting, bool hypothetical)
{
    strings reasons = {0}, rules = {0};
    enum log_level level = LOG_DEBUG;
    EACH (step, setting->steps) {
        add(&reasons, trim(step->why, ". "));
        add(&rules, step->rule);
        level = step->level < level ? step->level : level;
    }
    const char *name =
        setting->source == FROM_PROGRAM ? format("UCX_%s", setting->name) : setting->variable;
    const char *origin = setting->source == FROM_ENVIRONMENT || setting->source == FROM_PREFIXED
                             ? ""
                             : format(" (%s)", source_name(setting->source));
    return (struct note){format("%s%s=%s%s -> %s: %s (rule%s %s)",
                                hypothetical ? "would change " : "", name, quoted(setting->before),
                                origin, setting->dropped ? "its default" : quoted(setting->value),
                                join(reasons, "; "), rules.count > 1 ? "s" : "", join(rules, ", ")),
                         level};
}

const char *memlock_note(const struct state *state)
{
    return format("the soft limit on locked memory, %ld KiB, goes up to the hard limit (rule %s)",
                  state->host->limits.memlock / 1024, state->raises_memlock->name);
}
