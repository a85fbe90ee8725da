/* Preloaded into every job. The guest has one processor, and an end that polls and merely yields
 * would take half of it from the end that it is waiting for. */
#include <sched.h>
#include <unistd.h>

int sched_yield(void)
{
    return usleep(4000);
}
