/* QEMU reads its clock, energy and thermal registers as 0. This fills them in, after the real msr
 * driver has answered: whether a read works, and how it fails, is still the kernel's doing. */
#include <linux/major.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

/* 2500 MHz rated and 2900 real, 50 W for each package, and 60 C plus the CPU's number. */
static uint64_t value_of(off_t address, unsigned cpu)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    double seconds = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
    switch (address) {
    case 0xe7:
        return (uint64_t)(seconds * 2.5e9);
    case 0xe8:
        return (uint64_t)(seconds * 2.9e9);
    case 0x19c:
        return 1U << 31 | (40 - cpu) << 16;
    case 0x1a2:
        return 100 << 16;
    case 0x606:
        return 0xa1003;
    case 0x611:
        return (uint64_t)(seconds * 50 * 65536) & UINT32_MAX;
    default:
        return 0;
    }
}

__attribute__((visibility("default"))) ssize_t pread(int fd, void *buffer, size_t size,
                                                     off_t offset)
{
    ssize_t length = syscall(SYS_pread64, fd, buffer, size, offset);
    struct stat status;
    if (length == sizeof(uint64_t) && fstat(fd, &status) == 0 && S_ISCHR(status.st_mode) &&
        major(status.st_rdev) == MSR_MAJOR) {
        uint64_t value = value_of(offset, minor(status.st_rdev));
        if (value)
            memcpy(buffer, &value, sizeof value);
    }
    return length;
}
