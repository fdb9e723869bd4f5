#include "machine/events.h"

#ifdef HAVE_LIBPFM

#include "base/array.h"
#include "base/shared_library.h"

#include <perfmon/pfmlib_perf_event.h>

int libpfm_event(const char *name, struct event_code *code, struct event *event)
{
    __typeof__(pfm_initialize) *initialize;
    __typeof__(pfm_get_os_event_encoding) *encode;
    __typeof__(pfm_strerror) *explain;
    const struct library_symbol symbols[] = {
        {"pfm_initialize", &initialize},
        {"pfm_get_os_event_encoding", &encode},
        {"pfm_strerror", &explain},
    };
    int status = shared_library_load("libpfm.so.4", "libpfm4", symbols, LENGTH(symbols));
    if (status < 0)
        return status;

    struct perf_event_attr attributes = {.size = sizeof attributes};
    pfm_perf_encode_arg_t request = {.attr = &attributes, .size = sizeof request};
    pfm_err_t result = initialize();
    if (result == PFM_SUCCESS)
        result = encode(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request);
    if (result != PFM_SUCCESS)
        return fail(-ENOENT, "libpfm4 says: %s", explain(result));
    if (attributes.exclude_user && attributes.exclude_kernel)
        return fail(-EINVAL, "its modifiers leave out both user space and the kernel");

    event->user_only = attributes.exclude_kernel;
    event->kernel_only = attributes.exclude_user;
    *code = (struct event_code){attributes.type,
                                {attributes.config, attributes.config1, attributes.config2}};
    return 0;
}

#else

int libpfm_event(const char *name, struct event_code *code, struct event *event)
{
    (void)event;
    (void)name;
    (void)code;
    return fail(-ENOENT, "this Prony was built without libpfm4");
}

#endif
