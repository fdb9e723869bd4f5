#include "output/figures.h"

#include "base/text.h"
#include "util/alloc.h"

struct amount figure_amount(const struct figure *figure)
{
    struct amount amount;
    text_format(amount.text, sizeof amount.text, "%s%s",
                figure->record.quality == PRONY_ESTIMATED ? "~" : "",
                format_amount(figure->value, figure->record.unit).text);
    return amount;
}

static json_t *reading_of(const struct figure *figure)
{
    const struct meter_record *record = &figure->record;
    json_t *reading = must(json_pack("{s:o, s:s, s:s, s:s}", "value", json_quantity(figure->value),
                                     "unit", record->unit, "source", record->source, "quality",
                                     quality_name(record->quality)));
    if (!isnan(figure->low)) {
        json_object_set_new(reading, "low", json_quantity(figure->low));
        json_object_set_new(reading, "high", json_quantity(figure->high));
    }
    if (!isnan(figure->deviation))
        json_object_set_new(reading, "stddev", json_quantity(figure->deviation));
    if (*record->note)
        json_object_set_new(reading, "note", json_text(record->note));
    return reading;
}

json_t *figures_to_json(const struct figures *figures)
{
    json_t *object = must(figures->lacked_memory ? NULL : json_object());
    for (size_t i = 0; i < figures->count; i++)
        json_object_set_new(object, figures->items[i].record.name, reading_of(&figures->items[i]));
    return object;
}

void figures_print(FILE *stream, const struct figures *figures)
{
    const struct palette *colours = palette_for(stream);
    const struct figure *end = figures->items + figures->count;
    int name_width = 0, value_width = 0;
    for (const struct figure *figure = figures->items; figure < end; figure++) {
        name_width = (int)fmax(name_width, strlen(figure->record.name));
        value_width = (int)fmax(value_width, strlen(figure_amount(figure).text));
    }

    for (const struct figure *figure = figures->items; figure < end; figure++) {
        const struct meter_record *record = &figure->record;
        fprintf(stream, "%-*s  %*s  %s%s, %s", name_width, record->name, value_width,
                figure_amount(figure).text, colours->dim, record->source,
                quality_name(record->quality));
        if (!isnan(figure->low))
            fprintf(stream, ", %s to %s", format_amount(figure->low, record->unit).text,
                    format_amount(figure->high, record->unit).text);
        else if (*record->note)
            fprintf(stream, ", %s", record->note);
        fprintf(stream, "%s\n", colours->reset);
    }
}
