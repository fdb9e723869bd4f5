/* The tables that bench/power_derive.py generates. Each ends with a row that has no name. */
#pragma once

/* The medians of a microarchitecture. The last row has those of all microarchitectures. */
extern const struct typical_tdp {
    const char *microarchitecture;
    double package_w, thread_w;
} typical_tdps[];

/* The parts of one family that share a number. */
struct part_list {
    const char *family;
    unsigned number;
    const char *parts; /* separated by blanks */
};

extern const struct part_list watts_by_part[], threads_by_part[];

/* By the letters that end the part number of a laptop or desktop processor. */
extern const struct part_list watts_by_suffix[];
