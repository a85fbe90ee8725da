/* GPUs, from the drivers' files alone: no CUDA, NVML or ROCm library is loaded. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "facts/host.h"

#define NVIDIA "/proc/driver/nvidia"
#define KFD_NODES "/sys/class/kfd/kfd/topology/nodes"

/* access() honours a cgroup's device list without waking the GPU, as open() would. */
static bool can_use(const char *root, const char *device, const char *control)
{
    if (*root)
        return path_exists(root, "/dev", device) || !path_exists(root, "/dev", control);
    return access(format("/dev/%s", device), R_OK | W_OK) == 0;
}

static struct place place_at(const char *root, const char *address)
{
    return place_of(root, format("/sys/bus/pci/devices/%s", lower(address)));
}

static void read_nvidia(struct host *host, const char *root, const char *address)
{
    const char *information = read_text(root, format(NVIDIA "/gpus/%s", address), "information");
    if (!information || equal(labelled_value(information, "GPU Excluded"), "Yes"))
        return;
    long minor = parse_count(labelled_value(information, "Device Minor"));
    const char *uuid = labelled_value(information, "GPU UUID");
    struct gpu gpu = {
        .vendor = "nvidia",
        .model = labelled_value(information, "Model") ?: "unknown",
        .uuid = uuid && !strchr(uuid, '?') ? uuid : NULL,
        .accessible = minor == UNKNOWN || can_use(root, format("nvidia%ld", minor), "nvidiactl"),
        .partitioned = list_folder(root, format(NVIDIA "/capabilities/gpu%ld/mig", minor)).count,
        .place = place_at(root, address),
    };
    *PUSH(host->gpus) = gpu;
}

static void read_amd(struct host *host, const char *root, const char *node)
{
    const char *properties = read_text(root, format(KFD_NODES "/%s", node), "properties");
    long location = parse_count(labelled_value(properties, "location_id"));
    long domain = parse_count(labelled_value(properties, "domain"));
    long minor = parse_count(labelled_value(properties, "drm_render_minor"));
    unsigned long long id = strtoull(labelled_value(properties, "unique_id") ?: "0", NULL, 10);
    if (parse_count(labelled_value(properties, "simd_count")) <= 0 || location == UNKNOWN)
        return;
    const char *address = format("%04lx:%02lx:%02lx.%lx", domain > 0 ? domain : 0,
                                 location >> 8 & 0xff, location >> 3 & 0x1f, location & 7);
    struct gpu gpu = {
        .vendor = "amd",
        .model = format("AMD %s", labelled_value(properties, "gfx_target_version") ?: "GPU"),
        .uuid = id ? format("GPU-%016llx", id) : NULL,
        .accessible = minor == UNKNOWN || can_use(root, format("dri/renderD%ld", minor), "kfd"),
        .place = place_at(root, address),
    };
    *PUSH(host->gpus) = gpu;
}

/* PCI addresses are hexadecimal, which the natural order of a folder listing gets wrong. */
static int by_address(const void *a, const void *b)
{
    const char *left = *(const char *const *)a, *right = *(const char *const *)b;
    return strlen(left) == strlen(right)  ? strcmp(left, right)
           : strlen(left) < strlen(right) ? -1
                                          : 1;
}

void gpus_gather(struct host *host, const char *root)
{
    strings nvidia = list_folder(root, NVIDIA "/gpus"), amd = list_folder(root, KFD_NODES);
    if (nvidia.count > 1)
        qsort(nvidia.at, nvidia.count, sizeof *nvidia.at, by_address);
    EACH (address, nvidia)
        read_nvidia(host, root, *address);
    if (host->gpus.count > 0)
        return; /* an AMD GPU beside NVIDIA's is the processor's own graphics */
    EACH (node, amd)
        read_amd(host, root, *node);
}
