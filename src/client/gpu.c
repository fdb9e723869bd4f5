#include "client/gpu.h"

#include "base/text.h"

void gpu_correct_power(const struct board_accumulator *frames, struct figures *figures)
{
    for (struct figure *power = figures->items; power < figures->items + figures->count; power++) {
        const char *name = power->record.name;
        if (!is_gpu_meter(&power->record) || !ends_with(name, "power_w"))
            continue;
        char energy_name[METER_NAME_SIZE];
        text_format(energy_name, sizeof energy_name, "%.*senergy_j",
                    (int)(strlen(name) - strlen("power_w")), name);
        const struct meter_summary *energy = board_accumulator_find(frames, energy_name);
        double watts = summary_value(energy) / summary_seconds(energy);
        if (isfinite(watts))
            power->value = watts;
    }
}
