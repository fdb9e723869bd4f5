/* The thermal design power (TDP) of a machine's processors, from their name. */
#pragma once

#include "machine/machine.h"

/* What a power model must know of a machine, which may be one that only a recording describes. */
struct platform {
    char processor[128], microarchitecture[32]; /* empty where unknown */
    size_t cpus, packages;                      /* 0 where unknown */
    bool is_guest;
};

struct platform platform_of(const struct machine *machine);

/* Best first. */
enum tdp_basis { TDP_BY_NAME, TDP_OF_SIMILAR_PROCESSORS, TDP_OF_ANY_PROCESSOR, TDP_BASES };

struct tdp {
    double watts; /* of all packages, or a guest's share of them */
    enum tdp_basis basis;
};

struct tdp tdp_of(const struct platform *platform);

/* For a recording that does not give the number. */
size_t likely_packages(const struct platform *platform);

/* A guest may see only a generic name. Its microarchitecture then decides. */
bool same_processor(const struct platform *one, const struct platform *other);
