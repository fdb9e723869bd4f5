#include "daemon/daemon.h"

#include "base/file.h"
#include "base/text.h"
#include "machine/perf_access.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef CAP_PERFMON /* since Linux 5.8 */
#define CAP_PERFMON 38
#endif

#define CAPABILITY(number) (UINT64_C(1) << (number))

static uint64_t permitted_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[2] = {0};
    syscall(SYS_capget, &header, halves);
    return (uint64_t)halves[1].permitted << 32 | halves[0].permitted;
}

/* With nothing inheritable, the kernel clears the ambient set too. */
static int set_capabilities(uint64_t effective, uint64_t permitted)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[2] = {
        {.effective = (uint32_t)effective, .permitted = (uint32_t)permitted},
        {.effective = (uint32_t)(effective >> 32), .permitted = (uint32_t)(permitted >> 32)},
    };
    return syscall(SYS_capset, &header, halves) < 0 ? fail_errno("cannot drop capabilities") : 0;
}

static bool uses_source(const struct sampler *sampler, const char *prefix)
{
    const struct source_context *context;
    for (size_t i = 0; (context = sampler_source(sampler, i)); i++)
        if (starts_with(context->source->name, prefix) && sampler_meters_from(sampler, context) > 0)
            return true;
    return false;
}

static bool may_count_on(const struct cpu *cpu)
{
    struct perf_event_attr nothing = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY};
    int fd = perf_open(&nothing, -1, (int)cpu->id, -1, 0);
    bool denied = fd == -EACCES || fd == -EPERM;
    file_close(&fd);
    return !denied;
}

/* Older kernels, and some distributions' paranoid levels, accept only CAP_SYS_ADMIN. So we try. */
static uint64_t capability_for_perf(uint64_t permitted, const struct machine *machine)
{
    uint64_t perfmon = permitted & CAPABILITY(CAP_PERFMON);
    if (set_capabilities(perfmon, permitted) == 0 && may_count_on(&machine->cpus[0]))
        return perfmon;
    return CAPABILITY(CAP_SYS_ADMIN);
}

/* Root may have been given a board in another user's directory. */
static bool needs_capability_for(const char *directory, uint64_t permitted)
{
    return set_capabilities(0, permitted) == 0 &&
           faccessat(AT_FDCWD, directory, W_OK | X_OK, AT_EACCESS) < 0;
}

int drop_privileges(const struct daemon *daemon)
{
    const struct sampler *sampler = daemon->sampler;
    const struct machine *machine = &daemon->machine;
    uint64_t permitted = permitted_capabilities(), kept = 0;
    /* A guest gets no RAPL or uncore counters, however many modules are loaded. */
    bool is_metal = !identity_is_guest(&machine->identity);
    bool awaits_rapl = is_metal && identity_is_x86(&machine->identity) &&
                       !catalog_find(sampler_catalog(sampler), "package0.energy_j");

    /* These sensors' files are for root alone. */
    if (geteuid() != 0 &&
        (awaits_rapl || uses_source(sampler, "msr") || uses_source(sampler, "power")))
        kept |= CAPABILITY(CAP_DAC_READ_SEARCH);
    if (uses_source(sampler, "msr"))
        kept |= CAPABILITY(CAP_SYS_RAWIO);
    if ((is_metal && sysroot_is_live()) || uses_source(sampler, "perf") ||
        uses_source(sampler, "uncore"))
        kept |= capability_for_perf(permitted, machine);
    if (needs_capability_for(daemon->directory, permitted))
        kept |= CAPABILITY(CAP_DAC_OVERRIDE);

    /* Or root would get everything back by running a program. */
    if (prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL) < 0)
        return fail_errno("cannot drop capabilities");
    return set_capabilities(kept & permitted, kept & permitted);
}
