/* A line for each GPU, below the system's. */
#include "top/screen.h"

/* The columns of the system's lines, and the part of the window that GPUs may fill. */
enum { VALUE_COLUMN = 6, DETAIL_COLUMN = 19, ROWS_PER_GPU_ROW = 4 };

static int draw_value(const struct top_screen *screen, int row, int column, struct scope scope,
                      const char *quantity, int width, int decimals, const char *unit)
{
    char name[METER_NAME_SIZE];
    meter_name(name, scope, quantity);
    const struct latest_value *meter = latest_values_find(screen->latest, name);
    if (!meter)
        return terminal_put(row, column, STYLE_DIM, "%*s %*s", width, "-", (int)strlen(unit), "");
    return terminal_put(row, column, STYLE_PLAIN, "%*.*f %s", width, decimals, meter->value, unit);
}

static void draw_gpu(const struct top_screen *screen, const struct meter_record *record, int row)
{
    struct scope scope = SCOPE(GPU, record->scope_index);
    terminal_put(row, 0, STYLE_BOLD, "gpu%u", scope.index);
    draw_value(screen, row, VALUE_COLUMN, scope, "power_w", 7, 1, "W");
    int column = draw_value(screen, row, DETAIL_COLUMN, scope, "busy_pct", 3, 0, "% busy");
    column = draw_value(screen, row, column, scope, "clock_mhz", 6, 0, "MHz");
    column = draw_value(screen, row, column, scope, "temp_c", 4, 0, "C");
    terminal_put(row, column, STYLE_DIM, "  %s", record->note);
}

/* The meters are sorted by name, so each GPU's are together. */
static bool is_last_of_gpu(const struct latest_values *latest, size_t index)
{
    const struct meter_record *record = &latest->meters[index].record;
    const struct meter_record *next =
        index + 1 < latest->count ? &latest->meters[index + 1].record : NULL;
    return record->scope == SCOPE_GPU &&
           (!next || next->scope != SCOPE_GPU || next->scope_index != record->scope_index);
}

int draw_gpus(const struct top_screen *screen, int row)
{
    const struct latest_values *latest = screen->latest;
    int count = 0, room = screen->size.rows / ROWS_PER_GPU_ROW;
    for (size_t i = 0; i < latest->count; i++)
        count += is_last_of_gpu(latest, i);
    int shown = count <= room ? count : room - 1;

    if (count > 1) {
        terminal_put(row, 0, STYLE_BOLD, "GPUs");
        draw_value(screen, row, VALUE_COLUMN, SYSTEM_SCOPE, meter_quantity(GPU_TOTAL_POWER), 7, 1,
                   "W");
        int column = terminal_put(row, DETAIL_COLUMN, STYLE_DIM, "all %d together", count);
        if (shown < count)
            terminal_put(row, column, STYLE_DIM, "; a taller window shows each");
        row++;
    }
    for (size_t i = 0; shown > 0 && i < latest->count; i++) {
        if (is_last_of_gpu(latest, i)) {
            draw_gpu(screen, &latest->meters[i].record, row++);
            shown--;
        }
    }
    return row;
}
