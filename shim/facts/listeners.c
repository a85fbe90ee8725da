/* Where this user's other processes listen. A UCX worker listens on every TCP device that it has
 * enabled, so this tells what a server on this host has enabled. */
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "facts/job.h"

enum { ADDRESS_COLUMN = 1, STATE_COLUMN = 3, USER_COLUMN = 7 };

#define LISTENING "0A"

strings served_interfaces(const struct host *host)
{
    strings lines = split(read_text("", "/proc/net", "tcp"), "\n"), names = {0};
    EACH (line, lines) {
        strings columns = split(*line, " ");
        if (columns.count <= USER_COLUMN || !equal(columns.at[STATE_COLUMN], LISTENING) ||
            parse_count(columns.at[USER_COLUMN]) != geteuid())
            continue;
        uint32_t bytes = (uint32_t)strtoul(columns.at[ADDRESS_COLUMN], NULL, 16);
        const struct netdev *owner = netdev_owning(host, address_from_bytes(AF_INET, &bytes));
        add(&names, owner ? owner->name : NULL);
    }
    return names;
}
