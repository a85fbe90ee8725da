/* Preloaded, it makes the device named by $BROKEN_DEVICE refuse queue pairs, as an adapter does
 * whose driver lists it but lacks what UCX asks for. */
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* UCX loads libibverbs with one of its modules, out of the reach of RTLD_NEXT. */
static void *real(const char *name)
{
    return dlsym(dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NOLOAD), name);
}

static struct ibv_qp *refuse_extended(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr)
{
    errno = EOPNOTSUPP;
    return NULL;
}

static bool is_broken(struct ibv_context *context)
{
    const char *name = getenv("BROKEN_DEVICE");
    return name && strcmp(name, context->device->name) == 0;
}

/* ibv_create_qp_ex is inline, and calls through the context unless it can use ibv_create_qp. */
struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    __typeof__(ibv_open_device) *open_device = real("ibv_open_device");
    struct ibv_context *context = open_device(device);
    if (context && is_broken(context))
        verbs_get_ctx(context)->create_qp_ex = refuse_extended;
    return context;
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
    __typeof__(ibv_create_qp) *create_qp = real("ibv_create_qp");
    return is_broken(pd->context) ? refuse_extended(pd->context, NULL) : create_qp(pd, attr);
}
