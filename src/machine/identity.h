/* The processor's vendor, model and flags, from /proc/cpuinfo. */
#pragma once

#include <stdbool.h>

enum vendor { VENDOR_OTHER, VENDOR_INTEL, VENDOR_AMD, VENDOR_HYGON, VENDOR_ARM };

struct identity {
    enum vendor vendor;
    unsigned family, model, stepping; /* on Arm: the implementer, the part and the revision */
    char model_name[128];             /* empty where the kernel gives none */
    char flags[4096];
    bool is_arm_guest; /* with no hypervisor flag */
    double stated_mhz; /* the rate of the x86 time-stamp counter, or POWER's clock; else 0 */
};

/* Fills what it can: a machine with no /proc/cpuinfo has an empty identity. */
void identity_read(struct identity *identity);

bool identity_has_flag(const struct identity *identity, const char *flag);
bool identity_is_guest(const struct identity *identity);
bool identity_is_x86(const struct identity *identity);
