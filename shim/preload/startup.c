/* From ucp_config_read to ucp_init: where the rules take effect. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "preload/planning.h"

#define CHECKED_OR_HARMLESS                                                                        \
    KEY_TLS " " KEY_DEVICES " " KEY_MANAGERS " LOG_LEVEL LOG_FILE HANDLE_ERRORS HOME DIR ROOT"

/* A setuid program's environment and home belong to someone it must not trust. */
static bool enter_engine(void)
{
    if (getauxval(AT_SECURE) || equal(getenv("UCXFIX_MODE"), "off"))
        return false;
    if (engine_lock())
        return true;
    log_once(LOG_WARN,
             "gave up waiting for another thread; the program's own settings are used as they are");
    return false;
}

static void leave_engine(bool entered, int saved_errno)
{
    if (entered)
        engine_unlock();
    errno = saved_errno;
}

static struct config_notes *notes_of(const void *config)
{
    const struct record *record = record_find(config);
    return record ? record->notes : NULL;
}

/* The real read runs under the lock, as it consults a table that applying a plan writes to. */
ucx_status shim_config_read(const struct libucp *lib, const char *prefix, const char *file,
                            void **config)
{
    int saved = errno;
    bool entered = enter_engine();
    if (entered)
        mend_environment(lib, prefix);
    errno = saved;
    ucx_status status = lib->config_read(prefix, file, config);
    saved = errno;
    struct record *record = status == UCX_OK ? record_new(lib, *config) : NULL;
    if (record) {
        record->notes = entered ? notes_start(prefix) : NULL;
        record_put(record);
    }
    if (entered && status == UCX_OK && !notes_of(*config))
        log_once(LOG_WARN, "out of memory; the program's own settings are used as they are");
    leave_engine(entered, saved);
    return status;
}

/* The plan comes off first: the rules will run again on the program's own values. */
ucx_status shim_config_modify(const struct libucp *lib, void *config, const char *name,
                              const char *value)
{
    int saved = errno;
    struct config_notes *notes = notes_of(config);
    bool entered = notes && name && value && enter_engine();
    size_t known = entered ? notes->sources.program.count : 0;
    if (entered) {
        plan_undo(notes, lib, config);
        value = notes_modify(notes, lib, name, value);
    }
    errno = saved;
    ucx_status status = lib->config_modify(config, name, value);
    if (entered && status != UCX_OK)
        notes->sources.program.count = known;
    leave_engine(entered, errno);
    return status;
}

void shim_config_release(const struct libucp *lib, void *config)
{
    struct record *record = record_take(config);
    if (record)
        notes_free(record->notes);
    free(record);
    lib->config_release(config);
}

static struct view *copy_view(const struct config_notes *notes)
{
    const struct view *view = notes->applied.count > 0 ? notes->planned_view : notes->own_view;
    size_t size = view ? sizeof *view + view->count * sizeof *view->addresses : 0;
    void *twin = view ? malloc(size) : NULL;
    return twin ? memcpy(twin, view, size) : NULL;
}

/* Plans, or undoes the plan. Returns the view of the outcome; `*changed` says if the config was
 * edited. */
static struct view *prepare_config(const struct libucp *lib, void *config,
                                   const struct ucx_params *params, bool undo, bool *changed)
{
    int saved = errno;
    struct config_notes *notes = notes_of(config);
    bool entered = notes && enter_engine();
    if (entered && undo)
        plan_undo(notes, lib, config);
    else if (entered)
        plan_and_apply(notes, lib, config, params);
    *changed = entered && notes->applied.count > 0;
    struct view *view = entered ? copy_view(notes) : NULL;
    leave_engine(entered, saved);
    return view;
}

void name_suspects(const char *what)
{
    char names[512] = "";
    size_t length = 0;
    for (char **entry = environ; entry && *entry; entry++) {
        char name[64] = "";
        size_t name_length = strcspn(*entry, "=");
        memcpy(name, *entry, name_length < sizeof name ? name_length : 0);
        if (after_prefix(name, "UCX_") && !among(name + 4, CHECKED_OR_HARMLESS) &&
            length + sizeof name + 2 < sizeof names)
            length = (size_t)(stpcpy(stpcpy(names + length, length ? ", " : ""), name) - names);
    }
    if (length > 0)
        log_once(LOG_WARN, "UCX could not make %s; it may be rejecting the value of %s", what,
                 names);
}

static ucx_status init_with(const struct libucp *lib, unsigned major, unsigned minor,
                            const struct ucx_params *params, void *config, void **context)
{
    bool changed;
    struct view *view = prepare_config(lib, config, params, false, &changed);
    ucx_status status = lib->init(major, minor, params, config, context);
    if (status != UCX_OK && changed) {
        log_line(LOG_WARN,
                 "ucp_init failed with the changed settings (%s); restoring the original ones and "
                 "trying once more",
                 libucp_status_text(lib, status));
        free(view);
        view = prepare_config(lib, config, params, true, &changed);
        status = lib->init(major, minor, params, config, context);
    }
    if (status != UCX_OK && view)
        name_suspects("a context");
    struct record *record = status == UCX_OK ? record_new(lib, *context) : NULL;
    if (record) {
        record->view = view;
        record_put(record);
    } else {
        free(view);
    }
    return status;
}

/* The program's own config is edited, const or not: Dask prints it afterwards and goes by it. */
ucx_status shim_init(const struct libucp *lib, unsigned major, unsigned minor,
                     const struct ucx_params *params, const void *config, void **context)
{
    void *own;
    if (config)
        return init_with(lib, major, minor, params, (void *)config, context);
    ucx_status status = shim_config_read(lib, NULL, NULL, &own);
    if (status != UCX_OK)
        return status;
    status = init_with(lib, major, minor, params, own, context);
    shim_config_release(lib, own);
    return status;
}

void shim_cleanup(const struct libucp *lib, void *context)
{
    struct record *record = record_take(context);
    lib->cleanup(context);
    if (record)
        free(record->view);
    free(record);
}
