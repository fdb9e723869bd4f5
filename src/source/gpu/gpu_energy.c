#include "source/gpu/gpu_energy.h"

/* Far more than any GPU draws: a counter that rises faster has given a wrong reading. */
enum { MAX_WATTS = 10000 };

/* Two readings of power cannot stand for a longer time than this. */
#define LONGEST_GAP (2 * SECOND)

/* NVIDIA's counter rises about every 100 ms. That is too coarse for a shorter run than the first of
 * these, and a counter that stands still for the second is stuck. */
#define SHORTEST_COUNTED_RUN (250 * MILLISECOND)
#define LONGEST_STANDSTILL   SECOND

/* By the trapezoidal rule. False if the time since the last reading is not covered. */
static bool integrate_power(struct gpu_energy *energy, double power_w, int64_t now_ns)
{
    if (isnan(power_w))
        return false;
    int64_t elapsed_ns = now_ns - energy->power_read_ns;
    bool is_covered = !isnan(energy->power_w) && elapsed_ns <= LONGEST_GAP;
    if (is_covered)
        energy->by_power_j += (energy->power_w + power_w) / 2 * seconds_of(elapsed_ns);
    energy->power_w = power_w;
    energy->power_read_ns = now_ns;
    return is_covered;
}

/* False if the counter does not cover the time since it last changed. */
static bool follow_counter(struct gpu_energy *energy, double counter_j, int64_t now_ns)
{
    int64_t elapsed_ns = now_ns - energy->counter_changed_ns;
    if (isnan(counter_j))
        return false;
    if (counter_j == energy->counter_j)
        return elapsed_ns < LONGEST_STANDSTILL;

    double rise_j = counter_j - energy->counter_j;
    double most_j = MAX_WATTS * seconds_of(elapsed_ns + LONGEST_STANDSTILL);
    bool has_risen = rise_j > 0 && rise_j <= most_j;
    if (has_risen) {
        energy->by_power_j = energy->total_j = fmax(energy->total_j, counter_j + energy->offset_j);
    } else {
        /* A reloaded driver counts from 0, so at least this much has been used since. */
        if (rise_j < 0 && counter_j <= MAX_WATTS * seconds_of(elapsed_ns))
            energy->by_power_j = fmax(energy->by_power_j, energy->total_j + counter_j);
        energy->offset_j = energy->by_power_j - counter_j;
    }
    energy->counter_j = counter_j;
    energy->counter_changed_ns = now_ns;
    return has_risen;
}

bool gpu_energy_update(struct gpu_energy *energy, double counter_j, double power_w, int64_t now_ns,
                       enum edge edge)
{
    if (edge == EDGE_FIRST) {
        *energy = (struct gpu_energy){
            .offset_j = -counter_j,
            .counter_j = counter_j,
            .power_w = power_w,
            .start_ns = now_ns,
            .counter_changed_ns = now_ns,
            .power_read_ns = now_ns,
        };
        return true;
    }
    bool has_integral = integrate_power(energy, power_w, now_ns);
    bool is_brief = edge == EDGE_LAST && now_ns - energy->start_ns < SHORTEST_COUNTED_RUN;
    if (!(is_brief && has_integral) && follow_counter(energy, counter_j, now_ns))
        return true;
    energy->total_j = energy->by_power_j;
    return has_integral;
}
