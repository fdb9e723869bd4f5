#include "stat/energy_text.h"

#include "base/text.h"
#include "client/gpu.h"

/* Adds nothing for a missing figure. The remark is a format and its arguments. */
#define ENERGY_ROW(table, label, energy, format, ...)                                              \
    table_add_figure(table, label, energy, "%s" format, watt_hours_prefix(energy).text, __VA_ARGS__)

static void add_metered_row(struct text_table *table, const struct figures *figures,
                            const char *label, const char *energy, const char *power,
                            const char *covers)
{
    ENERGY_ROW(table, label, figures_find(figures, energy), "%s; %s",
               format_figure(figures_find(figures, power)).text, covers);
}

static void add_estimate_row(struct text_table *table, const char *label,
                             const struct figure *energy, const char *basis)
{
    ENERGY_ROW(table, label, energy, "%s; %s", format_range(energy).text, basis);
}

static void add_gpu_row(struct text_table *table, const struct figures *figures,
                        const struct figure *energy)
{
    static const struct {
        const char *quantity, *words;
    } details[] = {{"power_w", ""}, {"busy_pct", " busy"}, {"clock_mhz", ""}, {"temp_c", " peak"}};
    struct scope scope = SCOPE(GPU, energy->record.scope_index);
    char label[32], name[METER_NAME_SIZE], remark[256] = "";
    for (size_t i = 0; i < LENGTH(details); i++) {
        meter_name(name, scope, details[i].quantity);
        const struct figure *figure = figures_find(figures, name);
        size_t used = strlen(remark);
        if (figure)
            text_format(remark + used, sizeof remark - used, "%s%s%s", used ? ", " : "",
                        format_figure(figure).text, details[i].words);
    }
    text_format(label, sizeof label, "  gpu%u", scope.index);
    table_add_figure(table, label, energy, "%s; %s", remark, energy->record.note);
}

static void add_gpu_rows(struct text_table *table, const struct figures *figures)
{
    add_metered_row(table, figures, "GPU energy", GPU_TOTAL_ENERGY, GPU_TOTAL_POWER,
                    "all GPUs, whoever used them");
    for (const struct figure *figure = figures->items; figure < figures->items + figures->count;
         figure++)
        if (figure->record.scope == SCOPE_GPU && ends_with(figure->record.name, ".energy_j"))
            add_gpu_row(table, figures, figure);
    const struct figure *own = figures_find(figures, COMMAND_GPU_ENERGY);
    if (own)
        ENERGY_ROW(table, "its GPU energy", own, "%s", own->record.note);
}

void add_energy_rows(struct text_table *table, const struct figures *figures)
{
    add_metered_row(table, figures, "system energy", "system.energy_j", "system.power_w",
                    figures_find(figures, "system.dram_energy_j") ? "all packages and their DRAM"
                                                                  : "all packages");
    add_metered_row(table, figures, "platform energy", "system.platform_energy_j",
                    "system.platform_power_w", "the whole platform");
    add_estimate_row(table, "its energy", figures_find(figures, "cmd.energy_estimate_j"),
                     "by its share of the busy time");
    add_estimate_row(table, "energy", figures_find(figures, "cmd.wall_energy_estimate_j"),
                     "by model (no sensor)");
    add_gpu_rows(table, figures);

    const struct figure *carbon = figures_find(figures, "cmd.carbon_estimate_g");
    if (carbon)
        table_add_figure(table, "carbon", carbon, "%s; %s", format_range(carbon).text,
                         carbon->record.note);
}
