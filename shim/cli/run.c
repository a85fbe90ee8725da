/* ucxfix run: becomes COMMAND, with the shim and any interface aliases preloaded. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"

enum { CANNOT_EXECUTE = 126, NOT_FOUND = 127 };

/* The user's own preloads stay in front: a sanitizer's runtime has to be first. */
static void preload(const char *name)
{
    const char *path = find_own_library(name);
    strings libraries = split(getenv("LD_PRELOAD"), ": ");
    if (!path) {
        complain("%s is missing, so the command runs without it", name);
        return;
    }
    if (strpbrk(path, ": ")) { /* LD_PRELOAD has no quoting, but a search path may hold a blank */
        strings folders = split(getenv("LD_LIBRARY_PATH"), ":");
        add(&folders, copy_part(path, (size_t)(base_name(path) - path)));
        setenv("LD_LIBRARY_PATH", join(folders, ":"), 1);
        path = name;
    }
    add(&libraries, path);
    setenv("LD_PRELOAD", join(libraries, ":"), 1);
}

/* The option may also stand inside the script of a shell's -c. */
static strings interfaces_in(strings command)
{
    strings words = split(join(command, " "), "=;\"'" BLANKS), names = {0};
    for (size_t i = 1; i < words.count; i++)
        if (equal(words.at[i - 1], "--interface") && is_letter(*words.at[i]))
            add(&names, words.at[i]);
    return names;
}

static void alias(strings names)
{
    struct host host = {0};
    strings pairs = split(getenv("UCXFIX_ALIASES"), ",");
    if (names.count > 0)
        host_gather(&host, "");
    EACH (name, names) {
        const char *reason;
        strings found = counterparts(&host, *name, &reason);
        if (found.count == 0) {
            complain("%s is not usable here, and nothing is like it", *name);
        } else if (!equal(found.at[0], *name)) {
            add(&pairs, format("%s=%s", *name, found.at[0]));
            if (!equal(getenv("UCXFIX_LOG"), "quiet"))
                complain("%s is not usable here; %s stands in, as %s", *name, found.at[0], reason);
        }
    }
    if (pairs.count == 0)
        return;
    setenv("UCXFIX_ALIASES", join(pairs, ","), 1);
    preload("libucxfix-alias.so");
}

int verb_run(strings words)
{
    strings names = {0};
    const struct flag flags[] = {
        {"--alias", "NAME", "make this interface name resolve to its counterpart here",
         .values = &names},
        {0},
    };
    const struct usage usage = {
        "run [--alias NAME]... -- COMMAND...",
        "Starts COMMAND with the shim preloaded. A name after --interface is aliased too.",
        flags,
        .takes_command = true,
    };
    strings command = parse_arguments(words, &usage).command;
    if (command.count == 0)
        fail(EXIT_USAGE, "run needs a command: ucxfix run -- COMMAND...");
    add_all(&names, interfaces_in(command));
    preload("libucxfix.so");
    alias(names);
    append(&command, NULL);
    execvp(command.at[0], (char *const *)command.at);
    fail(errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE, "%s: %s", command.at[0], strerror(errno));
}
