#include "client/wall_time.h"

/* The kernel counts steal time by CPU, so the subject's is taken in proportion to its CPU time. */
static void add_steal(struct figures *figures)
{
    double cpu_s = figures_value(figures, "cmd.cpu_s");
    double busy_s = fmax(figures_value(figures, "system.busy_s"), cpu_s);
    struct figure *figure =
        figures_add_own(figures, SCOPE(CMD, 0), "steal_estimate_s", "cpu-share",
                        figures_value(figures, "system.steal_s") * cpu_s / busy_s);
    if (figure)
        figure->record.quality = PRONY_ESTIMATED;
}

void wall_time_add_figures(const struct measurement *measurement, struct figures *figures)
{
    if (measurement->sources.subject != SUBJECT_NONE)
        add_steal(figures);
}
