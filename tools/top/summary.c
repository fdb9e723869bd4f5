/* The title, and a line for each of the whole machine's dials. */
#include "base/text.h"
#include "top/dials.h"

enum { HISTORY_COLUMN = 19, REMARK_WIDTH = 44, REMARK_SIZE = 160, ROOMY_ROWS = 16 };

static void draw_title(const struct scene *scene)
{
    const struct machine *machine = scene->latest->machine;
    const char *name = machine_name(machine);
    char right[REMARK_SIZE];
    text_format(right, sizeof right, "  %zu CPU%s, %s, every %g s", machine->cpu_count,
                machine->cpu_count == 1 ? "" : "s",
                scene->latest->origin == ORIGIN_OWN_SAMPLER ? "own sampler" : "daemon",
                seconds_of(scene->interval_ns));

    int column = terminal_put(0, 0, INK_BOLD, "prony top");
    if (scene->latest->origin == ORIGIN_SILENT_DAEMON) {
        terminal_put(0, column, INK_HOT, "  The daemon has stopped. Waiting for it to come back.");
        return;
    }
    int room = scene->size.columns - (int)strlen(right);
    terminal_put(0, column, INK_PLAIN, "  %s", name ? name : "");
    terminal_put(0, room > column ? room : column, INK_FAINT, "%s", right);
}

/* How the figure was had, unless it was simply measured, and then what it means. */
static void remark_on(const struct scene *scene, enum dial dial, char *text, size_t size)
{
    const struct latest_values *latest = scene->latest;
    const struct part *system = scene->parts.items;
    const struct trace *trace = &system->traces[dial];
    const struct latest_value *other;
    if (trace->quality != PRONY_MEASURED) {
        text_format(text, size, "%s: ", quality_name(trace->quality));
        size -= strlen(text);
        text += strlen(text);
    }

    if (dial == DIAL_BUSY) {
        text_format(text, size, "%.1f of %zu CPUs", trace->value / 100 * (double)system->cpu_count,
                    system->cpu_count);
    } else if (dial == DIAL_CLOCK && !isnan(system->base_mhz)) {
        text_format(text, size, "%.0f%% of the base, %.0f MHz",
                    100 * trace->value / system->base_mhz, system->base_mhz);
    } else if (dial == DIAL_CLOCK) {
        text_copy(text, size, "base clock unknown");
    } else if (dial == DIAL_STEAL) {
        text_copy(text, size, "taken by the hypervisor");
    } else if (dial == DIAL_TEMP) {
        text_copy(text, size, "the hottest sensor");
    } else if (dial == DIAL_POWER && (other = system_power(latest)) && other->record.high > 0) {
        text_format(text, size, "%.1f to %.1f W at the wall", other->value * other->record.low,
                    other->value * other->record.high);
    } else if (dial == DIAL_POWER) {
        text_copy(text, size,
                  !latest_values_find(latest, "system.power_w") ? "the whole platform"
                  : latest_values_find(latest, "system.dram_power_w")
                      ? "all packages and their DRAM"
                      : "all packages");
    } else if ((other = latest_values_find(latest, "system.mem_latency_ns"))) {
        text_format(text, size, "contention (a load takes %.0f ns)", other->value);
    }
}

static void draw_dial(const struct scene *scene, enum dial dial, int row)
{
    const struct part *system = scene->parts.items;
    const struct trace *trace = &system->traces[dial];
    bool known = !isnan(trace->value);
    char remark[REMARK_SIZE] = "";
    if (known)
        remark_on(scene, dial, remark, sizeof remark);
    else if (scene->latest->origin != ORIGIN_SILENT_DAEMON)
        text_copy(remark, sizeof remark, "no reading: 'prony info' says why");

    int width = (int)fmin(fmax(scene->size.columns - HISTORY_COLUMN - REMARK_WIDTH, 0), HISTORY);
    terminal_put(row, 0, INK_BOLD, "%s", dial_name(dial));
    terminal_put(row, 6, dial_ink(system, dial, trace->value), "%7s %s",
                 dial_number(trace, dial).text, known ? dial_unit(dial) : "");
    draw_history(&scene->parts, system, dial, row, HISTORY_COLUMN, width);
    terminal_put(row, HISTORY_COLUMN + width + (width ? 2 : 0), INK_FAINT, "%s", remark);
}

int draw_summary(const struct scene *scene)
{
    int row = 1;
    draw_title(scene);
    for (enum dial dial = 0; scene->size.rows >= ROOMY_ROWS && dial < DIALS; dial++)
        draw_dial(scene, dial, row++);
    return row;
}
