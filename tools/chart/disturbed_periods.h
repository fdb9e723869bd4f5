/* Finds the stretches of a recording in which `prony stat` would have warned. */
#pragma once

#include "output/json.h"

#include <stdbool.h>

/* What a meter tells of. The signs from SIGN_CLOCK on are causes too. */
enum sign {
    SIGN_NONE,
    SIGN_BUSY,
    SIGN_CLOCK,
    SIGN_STEAL,
    SIGN_QUOTA,
    SIGN_HEAT,
    SIGN_SWAP,
    SIGN_MEMORY,
    SIGNS
};

enum { MAX_STRETCHES = 512 };

/* Start it zeroed. Evidence is judged about once a second: the kernel's ticks make less erratic. */
struct disturbances {
    struct evidence {
        double from_s, to_s, sum;
        size_t count;
    } evidence[SIGNS];
    bool gathering;
    double since_s, highest_mhz;

    struct stretch {
        double from_s, to_s;
    } stretches[SIGNS][MAX_STRETCHES];
    size_t counts[SIGNS];
};

enum sign sign_of(const char *meter_name);

/* Takes a level or a rate that held between two times. */
void disturbances_note(struct disturbances *self, enum sign sign, double from_s, double to_s,
                       double level, size_t cpu_count);

/* Judges what has been noted since the last time. */
void disturbances_judge(struct disturbances *self, size_t cpu_count);

void disturbances_forget_before(struct disturbances *self, double time_s);

/* An array of cause, from_s and to_s. */
json_t *disturbances_to_json(const struct disturbances *self);
