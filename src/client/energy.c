#include "client/energy.h"

#include "base/clock.h"

/* A daemon's counters arrive up to two of its periods late. */
enum { SILENT_PERIODS = 3 };
#define SILENCE_GRACE (100 * MILLISECOND)

const struct energy_meter energy_meters[ENERGY_KINDS] = {
    [ENERGY_OF_PACKAGES] = {"system.energy_j", "system.power_w", "system energy"},
    [ENERGY_OF_PLATFORM] = {"system.platform_energy_j", "system.platform_power_w",
                            "platform energy"},
    [ENERGY_BY_MODEL] = {"system.wall_energy_estimate_j", "system.wall_power_estimate_w",
                         "modelled energy"},
};

enum energy_kind choose_energy(bool (*has_value)(const void *data, const char *name),
                               const void *data)
{
    enum energy_kind kind = 0;
    while (kind < ENERGY_BY_MODEL && !has_value(data, energy_meters[kind].energy))
        kind++;
    return kind;
}

static bool is_among_figures(const void *figures, const char *name)
{
    return figures_find(figures, name) != NULL;
}

enum energy_kind energy_kind_in_figures(const struct figures *figures)
{
    return choose_energy(is_among_figures, figures);
}

static bool is_in_frames(const void *accumulator, const char *name)
{
    return !isnan(summary_value(board_accumulator_find(accumulator, name)));
}

enum energy_kind energy_kind_in_frames(const struct board_accumulator *accumulator)
{
    return choose_energy(is_in_frames, accumulator);
}

double measured_energy_j(const struct figures *figures)
{
    enum energy_kind kind = energy_kind_in_figures(figures);
    return kind == ENERGY_BY_MODEL ? NAN : figures_value(figures, energy_meters[kind].energy);
}

static bool is_on_board(const void *board, const char *name)
{
    return prony_board_find(board, name) != NULL;
}

struct energy_choice energy_choice_new(const struct prony_board *board)
{
    enum energy_kind kind = choose_energy(is_on_board, board);
    return (struct energy_choice){kind, prony_board_find(board, energy_meters[kind].energy), board};
}

/* A sensor that has since fallen silent still has the frames in which it counted. */
static bool has_moved(const struct prony_meter *meter)
{
    struct prony_reading rate;
    return meter && prony_meter_average(meter, 2 * SECOND, &rate) == 0 && rate.value > 0;
}

bool energy_choice_update(struct energy_choice *choice, int64_t now_ns, bool is_final)
{
    choice->first_update_ns = choice->first_update_ns ? choice->first_update_ns : now_ns;
    enum energy_kind kind = 0;
    for (; kind < ENERGY_BY_MODEL && !choice->has_moved[kind]; kind++) {
        const struct prony_meter *meter =
            prony_board_find(choice->board, energy_meters[kind].energy);
        if ((choice->has_moved[kind] = has_moved(meter)))
            break;
        if (meter && kind >= choice->kind && !is_final &&
            now_ns - choice->first_update_ns < SILENT_PERIODS * meter->period_ns + SILENCE_GRACE)
            break;
    }
    if (kind == choice->kind)
        return false;
    choice->kind = kind;
    choice->meter = prony_board_find(choice->board, energy_meters[kind].energy);
    return true;
}

/* At the least, a busy CPU draws no more than an idle one. At the most, all of it was the
 * program's.
 */
struct estimate energy_share(double joules, double cpu_s, double busy_s, double capacity_s)
{
    if (cpu_s == 0)
        return (struct estimate){0 * joules, 0 * joules, joules};
    busy_s = fmax(busy_s, cpu_s);
    return (struct estimate){joules * cpu_s / busy_s, joules * cpu_s / fmax(busy_s, capacity_s),
                             joules};
}

struct estimate modelled_energy(const struct energy_model *model, double cpu_s)
{
    double joules = model->watts.full * cpu_s;
    return (struct estimate){joules, joules * model->low, joules * model->high};
}

double idle_energy(const struct energy_model *model, double joules, double utilisation)
{
    double watts = curve_watts(model->power.curves, (double[POWER_INPUTS]){100 * utilisation});
    return watts > 0 ? joules * model->watts.idle / watts : joules;
}
