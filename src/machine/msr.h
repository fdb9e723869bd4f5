/* Reads x86 model-specific registers. Nothing here can write one. */
#pragma once

#include "base/sysroot.h"
#include "machine/machine.h"
#include "machine/perf_access.h"

#include <stdint.h>

/* What a capture has in place of the device: a line of "0xREGISTER 0xVALUE" for each register. */
#define MSR_CAPTURE_PATH "/dev/cpu/%u/msr.regs"

#define MSR_GUEST_REMEDY "use bare metal, or an instance type that passes the register through"

enum msr_backend { MSR_CLOSED, MSR_DEVICE, MSR_SAFE_DEVICE, MSR_CAPTURE };

/* One CPU's registers. A zeroed one may be read (which fails) and closed. */
struct msr_file {
    enum msr_backend route;
    unsigned cpu;
    struct kernel_file file;
};

/* Takes the first that opens of /dev/cpu/N/msr, msr_safe and, under a sysroot, a capture. */
int msr_open(struct msr_file *file, unsigned cpu);
void msr_close(struct msr_file *file);

/* Gives zero or a negative errno, and leaves no message. -EIO (no such register) and -EACCES (not
 * on msr-safe's list) are about this register alone. A CPU that is offline gives -ENXIO, and reads
 * again when it is back. A read interrupts that CPU, and allocates nothing. */
int msr_read(struct msr_file *file, uint32_t address, uint64_t *value);

/* For the registers in which 0 tells nothing, as in a guest: 0 also where the read fails. */
uint64_t msr_value(struct msr_file *file, uint32_t address);

/* Whether something keeps rewriting this register of a capture. It waits a moment to see, but only
 * if the file has just been written. */
bool msr_capture_is_updated(struct msr_file *file, uint32_t address);

/* Why msr_open() has just failed with `code`. Of the machine it needs only the identity. */
struct diagnosis msr_explain_open(int code, unsigned cpu, const struct machine *machine);

/* Why msr_read() failed with `code`. */
struct diagnosis msr_explain_read(int code, const struct msr_file *file, uint32_t address,
                                  const struct machine *machine);
