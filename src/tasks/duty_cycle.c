#include "tasks/duty_cycle.h"

#include "base/file.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "machine/msr.h"
#include "machine/msr_table.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

/* Bit 4 enables it, and bits 3:1 are eighths. Bit 0, a sixteenth, faults on older processors. */
enum { MODULATION_BITS = 0x1f, ONE_EIGHTH = 0x12, ONE_SIXTEENTH = 0x11 };

/* The journal is an array of these. It lasts no longer than the boot, and is locked while its
 * writer lives. */
struct journal_entry {
    uint64_t cpu, original;
};

struct core_register {
    int fd;
    uint64_t original;
    atomic_bool slowed;
};

struct duty_cycle {
    pid_t owner;
    int journal_fd;
    atomic_bool ending, slowing;
    unsigned count;
    struct core_register registers[];
};

static struct duty_cycle *_Atomic active;

static int open_for_writing(const char *path, int flags)
{
    char full[PATH_MAX];
    text_format(full, sizeof full, "%s%s", sysroot_directory(), path);
    int fd = open(full, O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0600);
    return fd < 0 ? fail_errno("the duty cycle needs to write %s", path) : fd;
}

static int open_device(uint64_t cpu)
{
    char path[PATH_SIZE];
    text_format(path, sizeof path, "/dev/cpu/%u/msr", (unsigned)cpu);
    return open_for_writing(path, 0);
}

static bool write_register(int fd, uint64_t value)
{
    return pwrite(fd, &value, sizeof value, MSR_CLOCK_MODULATION) == sizeof value;
}

/* Async-signal-safe. A concurrent write may complete after this one, and the process may die before
 * undoing it, so the journal is kept in that case. Does nothing in the child of a fork. */
static bool restore_all(struct duty_cycle *self)
{
    if (self->owner != getpid())
        return false;
    self->ending = true;
    bool restored = !self->slowing;
    for (struct core_register *each = self->registers; each < self->registers + self->count; each++)
        if (each->slowed)
            restored &= write_register(each->fd, each->original);
    return restored && ftruncate(self->journal_fd, 0) == 0;
}

__attribute__((destructor)) static void restore_at_exit(void)
{
    struct duty_cycle *self = active;
    if (self)
        restore_all(self);
}

static void restore_and_die(int signal)
{
    restore_at_exit(); /* NOLINT(bugprone-signal-handler): it makes only system calls */
    raise(signal);
}

static bool is_fatal(int signal)
{
    return signal != SIGCHLD && signal != SIGURG && signal != SIGWINCH && signal != SIGCONT &&
           signal != SIGTSTP && signal != SIGTTIN && signal != SIGTTOU;
}

/* A signal that the program handles or ignores does not end it, so it is left alone. */
static void swap_handlers(void (*from)(int), void (*to)(int))
{
    for (int signal = 1; signal <= SIGRTMAX; signal++) {
        struct sigaction now, next = {.sa_handler = to, .sa_flags = SA_RESETHAND};
        sigfillset(&next.sa_mask);
        if (is_fatal(signal) && sigaction(signal, NULL, &now) == 0 && now.sa_handler == from)
            sigaction(signal, &next, NULL);
    }
}

static int replay_journal(int journal_fd)
{
    struct journal_entry entry;
    int status = 0;
    while (read(journal_fd, &entry, sizeof entry) == sizeof entry) {
        int fd = open_device(entry.cpu);
        if (fd < 0 || !write_register(fd, entry.original))
            status = fail(-EIO, "cannot restore the duty cycle of CPU %u, which is listed in %s",
                          (unsigned)entry.cpu, DUTY_CYCLE_JOURNAL);
        file_close(&fd);
    }
    if (status == 0 && (ftruncate(journal_fd, 0) < 0 || lseek(journal_fd, 0, SEEK_SET) < 0))
        return fail_errno("cannot empty " DUTY_CYCLE_JOURNAL);
    return status;
}

/* Returns the journal's descriptor, locked and empty. */
static int lock_journal(int flags)
{
    int fd = open_for_writing(DUTY_CYCLE_JOURNAL, flags);
    if (fd < 0)
        return fd;
    int status = flock(fd, LOCK_EX | LOCK_NB) == 0
                     ? replay_journal(fd)
                     : fail(-EBUSY, "another governor is modulating the duty cycle");
    if (status < 0)
        close(fd);
    return status < 0 ? status : fd;
}

void duty_cycle_recover(void)
{
    int fd = lock_journal(0);
    file_close(&fd);
}

/* Writes back the value that it read, to find out early whether the kernel allows writes. */
static int add_register(struct duty_cycle *self, const struct machine *machine, unsigned cpu)
{
    struct core_register *added = &self->registers[self->count];
    if ((added->fd = open_device(cpu)) < 0)
        return fail(added->fd, "%s; run as root, after 'modprobe msr'", error_text());
    self->count++;

    if (pread(added->fd, &added->original, sizeof added->original, MSR_CLOCK_MODULATION) < 0) {
        struct msr_file file = {.route = MSR_DEVICE, .cpu = cpu};
        int code = negative_errno();
        return fail(code, "%s",
                    msr_explain_read(code, &file, MSR_CLOCK_MODULATION, machine).reason);
    }
    if (!write_register(added->fd, added->original))
        return fail_errno("cannot write register 0x%x of CPU %u", MSR_CLOCK_MODULATION, cpu);

    struct journal_entry entry = {cpu, added->original};
    int status = file_write_all(self->journal_fd, &entry, sizeof entry);
    return status < 0 ? error_set_system(status, "cannot write " DUTY_CYCLE_JOURNAL) : 0;
}

int duty_cycle_open(const struct machine *machine, const unsigned *cpus, unsigned workers,
                    struct duty_cycle **result)
{
    if (machine->identity.vendor != VENDOR_INTEL)
        return fail(-ENOTSUP, "only Intel's processors can modulate their duty cycle");
    struct duty_cycle *self = calloc(1, sizeof *self + workers * sizeof *self->registers);
    if (!self)
        return fail_no_memory();
    self->owner = getpid();
    if ((self->journal_fd = lock_journal(O_CREAT)) < 0) {
        int status = self->journal_fd;
        free(self);
        return status;
    }

    int status = 0;
    for (unsigned i = 0; status == 0 && i < workers; i++)
        status = add_register(self, machine, cpus[i]);
    if (status < 0) {
        duty_cycle_close(self);
        return status;
    }
    active = *result = self;
    swap_handlers(SIG_DFL, restore_and_die);
    return 0;
}

void duty_cycle_close(struct duty_cycle *self)
{
    if (!self)
        return;
    restore_all(self);
    swap_handlers(restore_and_die, SIG_DFL);
    active = NULL;
    for (unsigned i = 0; i < self->count; i++)
        close(self->registers[i].fd);
    close(self->journal_fd);
    free(self);
}

bool duty_cycle_set(struct duty_cycle *self, unsigned worker, bool slow)
{
    struct core_register *own = &self->registers[worker];
    if (slow == own->slowed || self->ending)
        return own->slowed;
    if (!slow) {
        own->slowed = !write_register(own->fd, own->original);
        return own->slowed;
    }

    /* Marked first and checked after, since a signal may end the process in between. */
    uint64_t others = own->original & ~(uint64_t)MODULATION_BITS;
    self->slowing = own->slowed = true;
    own->slowed = !self->ending && (write_register(own->fd, others | ONE_SIXTEENTH) ||
                                    write_register(own->fd, others | ONE_EIGHTH));
    if (self->ending)
        write_register(own->fd, own->original);
    self->slowing = false;
    return own->slowed;
}
