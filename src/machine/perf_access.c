#include "machine/perf_access.h"

#include "base/text.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_event(const struct perf_event_attr *attributes, pid_t pid, int cpu, int group_fd,
                      unsigned long flags)
{
    long fd =
        syscall(SYS_perf_event_open, attributes, pid, cpu, group_fd, flags | PERF_FLAG_FD_CLOEXEC);
    return fd < 0 ? negative_errno() : (int)fd;
}

int perf_open(struct perf_event_attr *attributes, pid_t pid, int cpu, int group_fd,
              unsigned long flags)
{
    attributes->size = sizeof *attributes;
    int fd = open_event(attributes, pid, cpu, group_fd, flags);
    if (fd != -EOPNOTSUPP || attributes->exclude_guest)
        return fd;

    /* Apple's PMU cannot count in a guest, and refuses any event that does not say so. */
    struct perf_event_attr host_only = *attributes;
    host_only.exclude_guest = 1;
    int retried = open_event(&host_only, pid, cpu, group_fd, flags);
    return retried < 0 ? fd : retried;
}

static struct diagnosis diagnosis_of(const char *reason, const char *remedy)
{
    struct diagnosis diagnosis;
    text_copy(diagnosis.reason, sizeof diagnosis.reason, reason);
    text_copy(diagnosis.remedy, sizeof diagnosis.remedy, remedy);
    return diagnosis;
}

static struct diagnosis explain_denial(int code, bool machine_wide)
{
    int64_t level, needed = machine_wide ? 0 : 2;
    if (code == -EACCES && sysroot_number(&level, "/proc/sys/kernel/perf_event_paranoid") == 0 &&
        level > needed) {
        struct diagnosis diagnosis;
        text_format(diagnosis.reason, sizeof diagnosis.reason,
                    "kernel.perf_event_paranoid is %d, which forbids counting %s", (int)level,
                    machine_wide ? "on whole CPUs" : "even your own processes");
        text_format(diagnosis.remedy, sizeof diagnosis.remedy,
                    "sudo sysctl kernel.perf_event_paranoid=%d, or run as root", (int)needed);
        return diagnosis;
    }
    if (code == -EACCES)
        return diagnosis_of("permission to count was denied: the process is another user's, or a "
                            "security module forbids it",
                            "run as root, or with CAP_PERFMON");
    return diagnosis_of("perf_event_open is blocked, as in a container with a seccomp filter",
                        "start the container with --cap-add PERFMON");
}

struct diagnosis perf_explain(int code, bool machine_wide, const struct machine *machine)
{
    switch (-code) {
    case EACCES:
    case EPERM:
    case ENOSYS:
        return explain_denial(code, machine_wide);
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
        if (identity_is_guest(&machine->identity))
            return diagnosis_of("this virtual machine has no such hardware counter",
                                "use an instance type that exposes the PMU (with QEMU: -cpu host)");
        return diagnosis_of("this processor or kernel has no such hardware counter",
                            "see 'dmesg | grep -i pmu'; a newer kernel may know this processor");
    case -NOT_FOR_A_TASK:
        return diagnosis_of("this event is counted for many CPUs at once, and never for a task",
                            "read it for the whole machine, with prony get -e");
    case EMFILE:
    case ENFILE:
        return diagnosis_of("there are too many open files", "raise the limit with ulimit -n");
    case ENODATA:
        return diagnosis_of("the kernel counts this event, and we may count only user space",
                            "sudo sysctl kernel.perf_event_paranoid=1, or run as root");
    default:
        return diagnosis_of(strerror(-code), "check the event against 'perf list'");
    }
}
