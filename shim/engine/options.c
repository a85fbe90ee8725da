#include "base/env.h"
#include "engine/session.h"

static long choose(struct options *options, const char *variable, const char *value,
                   const char *choices, long if_unclear)
{
    strings list = split(choices, " ");
    long position = position_among(lower(value), choices);
    if (position != UNKNOWN)
        return position;
    append(&options->complaints,
           format("%s is one of %s, not \"%.80s\"; using %s%s", variable, join(list, ", "), value,
                  list.at[if_unclear], suggestion(value, list)));
    return if_unclear;
}

static void collect_profiles(const struct node *node, strings *names)
{
    if (equal(node->name, "profile"))
        add_all(names, node_items(node));
    EACH (child, node->children)
        collect_profiles(child, names);
}

static bool any_matches(strings patterns, strings names)
{
    EACH (pattern, patterns)
        EACH (name, names)
            if (glob_matches(*pattern, *name))
                return true;
    return false;
}

static void check_names(struct options *options, const struct ruleset *rules)
{
    strings profiles = {0}, names = {0};
    if (options->profiles.count == 0 && options->skipped_rules.count == 0)
        return;
    EACH (rule, rules->rules) {
        append(&names, rule->name);
        if (rule->when)
            collect_profiles(rule->when, &profiles);
    }
    EACH (profile, options->profiles)
        if (!any_matches(profiles, (strings){profile, 1}))
            append(&options->complaints, format("UCXFIX_PROFILE: no rule knows \"%.80s\"%s",
                                                *profile, suggestion(*profile, profiles)));
    /* The rule may live on other nodes only, so just a likely slip is worth a word. */
    EACH (skipped, options->skipped_rules)
        if (!any_matches((strings){skipped, 1}, names) && near_miss(*skipped, names))
            append(&options->complaints, format("UCXFIX_SKIP: there is no rule \"%.80s\"%s",
                                                *skipped, suggestion(*skipped, names)));
}

/* Whoever mistypes the mode was trying to hold the shim back, so that counts as "report". */
struct options options_read(strings env, const struct ruleset *rules)
{
    const char *mode = env_word(env, "UCXFIX_MODE") ?: rules->mode ?: "fix";
    const char *level = env_word(env, "UCXFIX_LOG") ?: rules->log ?: "warn";
    const char *profiles = env_get(env, "UCXFIX_PROFILE") ?: rules->profile;
    struct options options = {
        .log_file = env_word(env, "UCXFIX_LOG_FILE") ?: rules->log_file,
        .profiles = split(profiles, ",;:\"'" BLANKS),
        .skipped_rules = split(
            format("%s,%s", env_word(env, "UCXFIX_SKIP") ?: "", rules->skip ?: ""), ",;" BLANKS),
    };
    mode = truth_of(mode) == UNKNOWN ? mode : truth_of(mode) ? "fix" : "off";
    level = equal_in_any_case(level, "warning") ? "warn" : truth_of(level) == 0 ? "quiet" : level;
    options.mode = (enum mode)choose(&options, "UCXFIX_MODE", mode, "fix report off", MODE_REPORT);
    options.log_level =
        (enum log_level)choose(&options, "UCXFIX_LOG", level, "quiet warn info debug", LOG_WARN);
    check_names(&options, rules);
    return options;
}
