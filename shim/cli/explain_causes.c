#include <string.h>

#include "base/files.h"
#include "cli/explain.h"

__asm__(".pushsection .rodata\n"
        "causes_text: .incbin \"shim/cli/causes.txt\"\n"
        ".byte 0\n"
        ".popsection");
extern const char causes_text[] __attribute__((visibility("hidden")));

static void extend(const char **text, const char *more)
{
    *text = *text ? format("%s %s", *text, more) : more;
}

causes causes_load(void)
{
    causes all = {0};
    strings lines = split(causes_text, "\n");
    struct cause *cause = NULL;
    const char **continued = NULL;
    EACH (line, lines) {
        const char *field = before(*line, ":"), *value = labelled_value(*line, field);
        if (**line == '[')
            (cause = PUSH(all))->name = trim(*line, "[]");
        else if (**line == ' ' && continued)
            extend(continued, trim(*line, " "));
        else if (cause && equal(field, "match"))
            append(&cause->patterns, value);
        else if (cause && equal(field, "rank"))
            cause->rank = parse_count(value);
        else if (cause && among(field, "cause cure"))
            extend(continued = equal(field, "cure") ? &cause->cure : &cause->cause, value);
    }
    return all;
}
