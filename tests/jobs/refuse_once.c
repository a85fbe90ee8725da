/* A preload for after the shim. It fails the first ucp_init and lets the rest through. */
#include <dlfcn.h>
#include <ucp/api/ucp.h>

ucs_status_t ucp_init_version(unsigned api_major_version, unsigned api_minor_version,
                              const ucp_params_t *params, const ucp_config_t *config,
                              ucp_context_h *context_p)
{
    static int calls;
    __typeof__(&ucp_init_version) next = dlsym(RTLD_NEXT, "ucp_init_version");
    return calls++ ? next(api_major_version, api_minor_version, params, config, context_p)
                   : UCS_ERR_NO_DEVICE;
}
