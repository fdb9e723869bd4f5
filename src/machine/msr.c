#include "machine/msr.h"

#include "base/clock.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "machine/cpu_list.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_CAPTURE = 64 << 10 };

/* A script that simulates a machine rewrites its capture at least this often. */
#define SLOWEST_REWRITE (250 * MILLISECOND)

static void path_of(char path[PATH_SIZE], unsigned cpu, enum msr_backend route)
{
    if (route == MSR_CAPTURE)
        text_format(path, PATH_SIZE, MSR_CAPTURE_PATH, cpu);
    else
        text_format(path, PATH_SIZE, "/dev/cpu/%u/msr%s", cpu, route == MSR_DEVICE ? "" : "_safe");
}

/* With or without 0x, as rdmsr prints it. */
static bool scan_hex(char **text, uint64_t *value)
{
    *text += strspn(*text, " \t=:,");
    if (!isxdigit((unsigned char)**text))
        return false;
    errno = 0;
    *value = strtoull(*text, text, 16);
    return errno == 0 && strchr(" \t=:,", **text);
}

/* A line that is not a register and a value costs only itself. */
static bool scan_line(char *line, uint64_t *address, uint64_t *value)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (starts_with(line, byte_order_mark))
        line += strlen(byte_order_mark);
    line[strcspn(line, "#\r")] = '\0';
    return scan_hex(&line, address) && scan_hex(&line, value) && !*text_trim(line) &&
           *address <= UINT32_MAX;
}

/* Reads the file anew, since it may have been rewritten. Of two lines, the later holds. */
static int read_captured(struct msr_file *file, uint32_t address, uint64_t *value)
{
    char text[LONGEST_CAPTURE + 2];
    int status = kernel_file_text(&file->file, text, sizeof text);
    if (status < 0)
        return status;
    if (strlen(text) > LONGEST_CAPTURE)
        return -EFBIG;

    status = -EBADMSG;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        uint64_t listed, listed_value;
        if (!scan_line(line, &listed, &listed_value))
            continue;
        if (listed == address)
            *value = listed_value;
        status = listed == address || status == 0 ? 0 : -EIO;
    }
    return status;
}

static int open_route(struct msr_file *file, enum msr_backend route)
{
    char path[PATH_SIZE];
    path_of(path, file->cpu, route);
    int status = kernel_file_open(&file->file, "%s", path);
    file->route = route;
    if (status < 0)
        msr_close(file);
    return status;
}

static int open_capture(struct msr_file *file)
{
    uint64_t value;
    int status = open_route(file, MSR_CAPTURE);
    if (status < 0)
        return status;
    if ((status = read_captured(file, 0, &value)) == 0 || status == -EIO)
        return 0;
    msr_close(file);
    if (status == -EFBIG)
        return fail(status, MSR_CAPTURE_PATH " is longer than %d KiB", file->cpu,
                    LONGEST_CAPTURE >> 10);
    if (status == -EBADMSG)
        return fail(status, MSR_CAPTURE_PATH " has no line like '0x1a2 0x640000'", file->cpu);
    return as_failure(error_set_system(status, "cannot read " MSR_CAPTURE_PATH, file->cpu));
}

int msr_open(struct msr_file *file, unsigned cpu)
{
    *file = (struct msr_file){.cpu = cpu};
    int status = -ENOENT;
    char failed[PATH_SIZE];
    path_of(failed, cpu, MSR_DEVICE);
    for (enum msr_backend route = MSR_DEVICE; route <= MSR_SAFE_DEVICE; route++) {
        int code = open_route(file, route);
        if (code == 0)
            return 0;
        if (code != -ENOENT) {
            status = code;
            path_of(failed, cpu, route);
        }
    }
    if (!sysroot_is_live() && sysroot_exists(MSR_CAPTURE_PATH, cpu))
        return open_capture(file);
    return as_failure(error_set_system(status, "cannot open %s", failed));
}

void msr_close(struct msr_file *file)
{
    kernel_file_close(&file->file);
    *file = (struct msr_file){.cpu = file->cpu};
}

static int read_device(int fd, uint32_t address, uint64_t *value)
{
    ssize_t got = TEMP_FAILURE_RETRY(pread(fd, value, sizeof *value, (off_t)address));
    if (got < 0)
        return negative_errno();
    return got == sizeof *value ? 0 : -EIO;
}

int msr_read(struct msr_file *file, uint32_t address, uint64_t *value)
{
    if (file->route == MSR_CLOSED)
        return -EBADF;
    if (file->route == MSR_CAPTURE)
        return read_captured(file, address, value);

    int status = kernel_file_was_replaced(&file->file) ? -ESTALE
                                                       : read_device(file->file.fd, address, value);
    if (status != -ENXIO && status != -ENODEV && status != -ENOENT && status != -ESTALE)
        return status;

    /* The device goes with its CPU, and a new one comes back. Until that opens we keep the old
     * descriptor, which the kernel revives: privilege dropped since may not allow a second open. */
    int fd = sysroot_open(file->file.path);
    if (fd < 0)
        return -ENXIO;
    close(file->file.fd);
    file->file.fd = fd;
    return read_device(fd, address, value);
}

uint64_t msr_value(struct msr_file *file, uint32_t address)
{
    uint64_t value;
    return msr_read(file, address, &value) == 0 ? value : 0;
}

bool msr_capture_is_updated(struct msr_file *file, uint32_t address)
{
    struct stat status;
    uint64_t first = msr_value(file, address);
    if (first == 0 || fstat(file->file.fd, &status) < 0)
        return false;
    int64_t age_ns =
        clock_ns(CLOCK_REALTIME) - status.st_mtim.tv_sec * SECOND - status.st_mtim.tv_nsec;
    int64_t give_up_ns = monotonic_ns() + SLOWEST_REWRITE - llabs(age_ns);
    while (msr_value(file, address) == first && monotonic_ns() < give_up_ns)
        sleep_until(monotonic_ns() + MILLISECOND);
    return msr_value(file, address) != first;
}

static bool is_offline(unsigned cpu)
{
    char online[4096];
    return sysroot_text(online, sizeof online, CPU_DIRECTORY "/online") == 0 &&
           !cpu_list_has(online, cpu);
}

static void explain_offline(struct diagnosis *diagnosis, unsigned cpu)
{
    bool exists = sysroot_exists(CPU_DIRECTORY "/cpu%u", cpu);
    text_format(diagnosis->reason, sizeof diagnosis->reason,
                exists ? "CPU %u is offline" : "there is no CPU %u", cpu);
    text_format(diagnosis->remedy, sizeof diagnosis->remedy,
                exists ? "echo 1 | sudo tee " CPU_DIRECTORY "/cpu%u/online"
                       : "'lscpu -e' lists the CPUs; choose one other than %u",
                cpu);
}

static const char *remedy_for_absence(void)
{
    if (!sysroot_is_live())
        return "on that machine: sudo modprobe msr && sudo prony capture FILE.tar.gz";
    if (sysroot_exists("/sys/class/msr"))
        return "the driver is loaded, so this may be a container: start it with "
               "--device /dev/cpu --cap-add SYS_RAWIO";
    return "sudo modprobe msr";
}

static const char *remedy_for_open(int code, unsigned cpu)
{
    switch (-code) {
    case ENOENT:
        return remedy_for_absence();
    case EACCES:
        if (sysroot_exists("/dev/cpu/%u/msr_safe", cpu))
            return "run as root, or join the group that may read /dev/cpu/*/msr_safe";
        return "run as root, or let root run 'prony daemon'";
    case EPERM:
        return "opening it takes CAP_SYS_RAWIO, whatever its mode: run as root, and start a "
               "container with --cap-add SYS_RAWIO";
    case EIO:
        return "none: the kernel finds no model-specific registers on this CPU";
    case EMFILE:
    case ENFILE:
        return "raise the limit with ulimit -n";
    default:
        return sysroot_is_live() ? "see 'dmesg | grep -i msr'" : "capture that machine again";
    }
}

struct diagnosis msr_explain_open(int code, unsigned cpu, const struct machine *machine)
{
    struct diagnosis diagnosis;
    text_copy(diagnosis.reason, sizeof diagnosis.reason, error_text());
    text_copy(diagnosis.remedy, sizeof diagnosis.remedy, remedy_for_open(code, cpu));
    if (code == -ENOENT && !identity_is_x86(&machine->identity))
        return (struct diagnosis){"only x86 processors have these registers", "none is needed"};
    if (code == -ENXIO || (code == -ENOENT && is_offline(cpu)))
        explain_offline(&diagnosis, cpu);
    return diagnosis;
}

struct diagnosis msr_explain_read(int code, const struct msr_file *file, uint32_t address,
                                  const struct machine *machine)
{
    const char *cause = strerror(-code), *remedy = "see 'dmesg | grep -i msr'";
    if (file->route == MSR_CAPTURE) {
        cause = "it is not in the capture";
        remedy = "read it on that machine itself";
    } else if (file->route == MSR_SAFE_DEVICE && code == -EACCES) {
        cause = "msr-safe does not allow it";
        remedy = "add it to /dev/cpu/msr_allowlist, with a write mask of 0";
    } else if (code == -EIO && identity_is_guest(&machine->identity)) {
        cause = "the hypervisor hides it, or this processor has none";
        remedy = MSR_GUEST_REMEDY;
    } else if (code == -EIO) {
        cause = "this processor has no such register";
        remedy = "none: see the vendor's manual for this model";
    }

    struct diagnosis diagnosis;
    text_format(diagnosis.reason, sizeof diagnosis.reason,
                "cannot read register 0x%x of CPU %u: %s", address, file->cpu, cause);
    text_copy(diagnosis.remedy, sizeof diagnosis.remedy, remedy);
    if (code == -ENXIO)
        explain_offline(&diagnosis, file->cpu);
    return diagnosis;
}
