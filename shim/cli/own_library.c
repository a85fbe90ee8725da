#include <string.h>

#include "base/files.h"
#include "cli/cli.h"

/* A build folder, a prefix that was moved as a whole, then the place that was configured. */
const char *find_own_library(const char *name)
{
    const char *self = resolve_path("", "/proc/self/exe") ?: "/";
    const char *folder = copy_part(self, (size_t)(base_name(self) - self));
    const char *places[] = {folder, format("%s../%s", folder, UCXFIX_LIBDIR_FROM_PREFIX),
                            format("%s../lib", folder), format("%s../lib64", folder),
                            UCXFIX_LIBDIR};
    EACH_ROW (place, places) {
        const char *real = resolve_path("", *place);
        if (real && path_exists("", real, name))
            return format("%s/%s", real, name);
    }
    return NULL;
}
