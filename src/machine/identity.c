#include "machine/identity.h"

#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"

#include <string.h>

#define DMI_DIRECTORY "/sys/class/dmi/id"

static unsigned number_or_zero(const char *text)
{
    uint64_t number;
    return parse_u64(text, &number) ? (unsigned)number : 0;
}

static enum vendor x86_vendor(const char *name)
{
    if (strcmp(name, "GenuineIntel") == 0)
        return VENDOR_INTEL;
    if (strcmp(name, "AuthenticAMD") == 0)
        return VENDOR_AMD;
    return strcmp(name, "HygonGenuine") == 0 ? VENDOR_HYGON : VENDOR_OTHER;
}

static void parse_field(struct identity *identity, double *bogomips, const char *key,
                        const char *value)
{
    if (strcmp(key, "vendor_id") == 0) {
        identity->vendor = x86_vendor(value);
    } else if (strcmp(key, "CPU implementer") == 0) {
        identity->vendor = VENDOR_ARM;
        identity->family = number_or_zero(value);
    } else if (strcmp(key, "cpu family") == 0) {
        identity->family = number_or_zero(value);
    } else if (strcmp(key, "model") == 0 || strcmp(key, "CPU part") == 0) {
        identity->model = number_or_zero(value);
    } else if (strcmp(key, "stepping") == 0 || strcmp(key, "CPU revision") == 0) {
        identity->stepping = number_or_zero(value);
    } else if (strcmp(key, "model name") == 0 || strcmp(key, "cpu") == 0) {
        text_copy(identity->model_name, sizeof identity->model_name, value);
    } else if (strcmp(key, "flags") == 0 || strcmp(key, "Features") == 0) {
        text_copy(identity->flags, sizeof identity->flags, value);
    } else if (strcmp(key, "bogomips") == 0) {
        scan_double(&value, bogomips);
    } else if (strcmp(key, "clock") == 0 || strcmp(key, "cpu MHz") == 0) {
        scan_double(&value, &identity->stated_mhz);
    }
}

static bool firmware_reports_vm(void)
{
    static const char *const guests[] = {"*Virtual Machine", "Google Compute Engine", "VMware*",
                                         "OpenStack*", NULL};
    char vendor[64], product[64];
    if (sysroot_text(product, sizeof product, DMI_DIRECTORY "/product_name") < 0)
        return false;
    sysroot_text(vendor, sizeof vendor, DMI_DIRECTORY "/sys_vendor");
    return strcmp(vendor, "Amazon EC2") == 0 ? !strstr(product, ".metal")
                                             : matches_globs(guests, product);
}

void identity_read(struct identity *identity)
{
    /* Room for the first processor only: the kernel then does not describe the others. */
    char text[2 * sizeof identity->flags];
    double bogomips = 0;
    *identity = (struct identity){0};
    sysroot_text(text, sizeof text, "/proc/cpuinfo");

    bool started = false;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char *value = line, *key = text_trim(strsep(&value, ":"));
        if (!value)
            continue;
        if (strcmp(key, "processor") == 0) {
            if (started)
                break;
            started = true;
        }
        parse_field(identity, &bogomips, key, text_trim(value));
    }

    identity->is_arm_guest = identity->vendor == VENDOR_ARM && firmware_reports_vm();

    /* Where the kernel can tell the clock, "cpu MHz" is a passing value. BogoMIPS on x86 are twice
     * the time-stamp counter's rate. */
    if (identity_has_flag(identity, "aperfmperf") ||
        (identity_has_flag(identity, "tsc") && !identity_is_guest(identity)))
        identity->stated_mhz = bogomips / 2;
}

bool identity_has_flag(const struct identity *identity, const char *flag)
{
    return has_word(identity->flags, flag);
}

bool identity_is_guest(const struct identity *identity)
{
    return identity->is_arm_guest || identity_has_flag(identity, "hypervisor");
}

bool identity_is_x86(const struct identity *identity)
{
    if (identity->vendor == VENDOR_OTHER)
        return identity_has_flag(identity, "msr");
    return identity->vendor != VENDOR_ARM;
}
