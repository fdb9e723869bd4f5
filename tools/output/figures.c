#include "output/figures.h"

#include "base/text.h"
#include "client/carbon.h"
#include "util/alloc.h"

struct value_text format_figure(const struct figure *figure)
{
    struct value_text result = {"-"};
    if (figure)
        text_format(result.text, sizeof result.text, "%s%s",
                    figure->record.quality == PRONY_ESTIMATED ? "~" : "",
                    format_value(figure->value, figure->record.unit).text);
    return result;
}

struct value_text format_range(const struct figure *figure)
{
    struct value_text range = {""};
    if (figure && !isnan(figure->low))
        text_format(range.text, sizeof range.text, "%s to %s",
                    format_value(figure->low, figure->record.unit).text,
                    format_value(figure->high, figure->record.unit).text);
    return range;
}

struct value_text watt_hours_prefix(const struct figure *figure)
{
    struct value_text prefix = {""};
    if (figure && strcmp(figure->record.unit, "J") == 0 && figure->value >= JOULES_PER_WH)
        text_format(prefix.text, sizeof prefix.text, "%s%s; ",
                    figure->record.quality == PRONY_ESTIMATED ? "~" : "",
                    format_value(figure->value / JOULES_PER_WH, "Wh").text);
    return prefix;
}

json_t *figure_to_json(const struct figure *figure)
{
    if (!figure)
        return json_null();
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
        json_object_set_new(object, figures->items[i].record.name,
                            figure_to_json(&figures->items[i]));
    return object;
}

int figure_from_json(const json_t *meters, const char *where, const char *name,
                     struct figure *figure)
{
    char field[2 * METER_NAME_SIZE];
    text_format(field, sizeof field, "%s.%s", where, name);
    const json_t *reading, *value, *source, *quality;
    if (!(reading = json_member(meters, where, name, KIND_OBJECT)) ||
        !(value = json_member(reading, field, "value", KIND_NUMBER)) ||
        !(source = json_member(reading, field, "source", KIND_TEXT)) ||
        !(quality = json_member(reading, field, "quality", KIND_TEXT)))
        return -EBADMSG;

    *figure = (struct figure){
        .value = json_number_value(value), .low = NAN, .high = NAN, .deviation = NAN};
    struct meter_record *record = &figure->record;
    text_copy(record->name, sizeof record->name, name);
    text_copy(record->unit, sizeof record->unit, unit_of_name(name));
    text_copy(record->source, sizeof record->source, json_string_value(source));
    if (!is_plain_name(record->source, "+./ "))
        return fail(-EBADMSG, "\"%s.source\" must be a source's name", field);
    while (strcmp(quality_name(record->quality), json_string_value(quality)) != 0)
        if (++record->quality > PRONY_ESTIMATED)
            return fail(-EBADMSG, "\"%s.quality\" must be measured, probed or estimated", field);

    if (json_is_number(json_object_get(reading, "high")) && figure->value > 0) {
        figure->low = json_number_value(json_object_get(reading, "low"));
        figure->high = json_number_value(json_object_get(reading, "high"));
        record->low = figure->low / figure->value;
        record->high = figure->high / figure->value;
    }
    return 0;
}
