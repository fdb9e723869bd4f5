#include "client/figures.h"

#include "base/array.h"
#include "base/text.h"

#include <stdlib.h>

struct figure *figures_find(const struct figures *figures, const char *name)
{
    for (size_t i = 0; i < figures->count; i++)
        if (strcmp(figures->items[i].record.name, name) == 0)
            return &figures->items[i];
    return NULL;
}

struct figure *figures_add(struct figures *figures, const struct meter_record *record, double value)
{
    if (!isfinite(value))
        return NULL;
    bool has_range = record->high > 0;
    struct figure added = {
        .record = *record,
        .value = value,
        .low = has_range ? value * record->low : NAN,
        .high = has_range ? value * record->high : NAN,
        .deviation = NAN,
    };
    struct figure *figure = figures_find(figures, record->name);
    if (figure || (figure = APPEND(figures->items, figures->count)))
        *figure = added;
    figures->lacked_memory |= !figure;
    return figure;
}

struct figure *figures_add_own(struct figures *figures, struct scope scope, const char *quantity,
                               const char *source, double value)
{
    struct meter_record record;
    meter_record_init(&record, scope, quantity);
    text_copy(record.source, sizeof record.source, source);
    return figures_add(figures, &record, value);
}

double figures_value(const struct figures *figures, const char *name)
{
    const struct figure *figure = figures_find(figures, name);
    return figure ? figure->value : NAN;
}

void figures_sort(struct figures *figures)
{
    if (figures->count > 0)
        qsort(figures->items, figures->count, sizeof *figures->items, compare_meter_names);
}

void figures_free(struct figures *figures)
{
    free(figures->items);
    *figures = (struct figures){0};
}

bool is_peak(const struct meter_record *record)
{
    return strstr(record->name, ".peak_") || strcmp(record->unit, "C") == 0;
}
