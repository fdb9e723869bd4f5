#include "client/carbon.h"

#include "base/number.h"
#include "base/text.h"
#include "client/energy.h"
#include "client/gpu.h"

#include <stdlib.h>

/* Beyond these, the unit is wrong: lignite emits about 1,200 g/kWh. */
enum { MAX_GRAMS_PER_KWH = 5000, MAX_PUE = 10 };

static bool parse_between(const char *text, double least, double most, double *value)
{
    return parse_double(text, value) && *value >= least && *value <= most;
}

int carbon_parse(const char *intensity, const char *pue, struct carbon *carbon)
{
    const char *origin = intensity ? "--carbon" : "PRONY_CARBON",
               *variable = secure_getenv("PRONY_CARBON");
    if (!intensity && variable && *variable)
        intensity = variable;
    *carbon = (struct carbon){0};
    if (!intensity)
        return pue ? fail(-EINVAL, "--pue needs --carbon, or PRONY_CARBON") : 0;
    if (!parse_between(intensity, 0, MAX_GRAMS_PER_KWH, &carbon->grams_per_kwh))
        return fail(-EINVAL, "%s: '%s' is not a number of grams of CO2e per kWh from 0 to %d",
                    origin, intensity, MAX_GRAMS_PER_KWH);
    if (!parse_between(pue ? pue : "1", 1, MAX_PUE, &carbon->pue))
        return fail(-EINVAL, "--pue: '%s' is not a factor from 1 to %d, such as 1.4", pue, MAX_PUE);
    return 0;
}

double carbon_grams_per_j(const struct carbon *carbon)
{
    return carbon->grams_per_kwh * carbon->pue / (1000 * JOULES_PER_WH);
}

void carbon_describe(const struct carbon *carbon, bool has_gpus, char *text, size_t size)
{
    text_format(text, size, "CO2e at %g g/kWh and PUE %g%s", carbon->grams_per_kwh, carbon->pue,
                has_gpus ? ", with GPUs" : "");
}

static double joules_or_zero(const struct figures *figures, const char *name)
{
    return fmax(figures_value(figures, name), 0);
}

/* `energy` is the whole of the machine's energy meter, or a share of it. */
static void add_carbon(const struct carbon *carbon, struct scope scope, const struct figure *energy,
                       struct estimate gpus, struct figures *figures)
{
    if (carbon->pue == 0 || !energy)
        return;
    /* A meter of the whole platform has counted the GPUs already. */
    double without_gpus = 1;
    if (energy_kind_in_figures(figures) == ENERGY_OF_PLATFORM) {
        double all_gpus_j = joules_or_zero(figures, GPU_TOTAL_ENERGY);
        without_gpus = fmax(1 - all_gpus_j / measured_energy_j(figures), 0);
    }
    double grams_per_j = carbon_grams_per_j(carbon);
    struct estimate grams = {
        .value = (energy->value * without_gpus + gpus.value) * grams_per_j,
        .low = (energy->low * without_gpus + gpus.low) * grams_per_j,
        .high = (energy->high * without_gpus + gpus.high) * grams_per_j,
    };

    struct figure *figure =
        figures_add_own(figures, scope, "carbon_estimate_g", "carbon", grams.value);
    if (!figure)
        return;
    figure->record.quality = PRONY_ESTIMATED;
    figure->low = isnan(grams.low) ? grams.value : grams.low;
    figure->high = isnan(grams.high) ? grams.value : grams.high;
    carbon_describe(carbon, gpus.value > 0, figure->record.note, sizeof figure->record.note);
    figures_sort(figures);
}

void carbon_add_for_command(const struct carbon *carbon, struct figures *figures)
{
    const struct figure *share = figures_find(figures, "cmd.energy_estimate_j");
    /* Unless GPUs were assigned to it, the command may have used all of them or none. */
    bool is_assigned = figures_find(figures, COMMAND_GPU_ENERGY);
    double gpu_j = joules_or_zero(figures, is_assigned ? COMMAND_GPU_ENERGY : GPU_TOTAL_ENERGY);
    add_carbon(carbon, SCOPE(CMD, 0),
               share ? share : figures_find(figures, "cmd.wall_energy_estimate_j"),
               (struct estimate){gpu_j, is_assigned ? gpu_j : 0, gpu_j}, figures);
}

void carbon_add_for_machine(const struct carbon *carbon, struct figures *figures)
{
    const char *energy = energy_meters[energy_kind_in_figures(figures)].energy;
    double gpu_j = joules_or_zero(figures, GPU_TOTAL_ENERGY);
    add_carbon(carbon, SYSTEM_SCOPE, figures_find(figures, energy),
               (struct estimate){gpu_j, gpu_j, gpu_j}, figures);
}
