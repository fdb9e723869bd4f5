#include "output/figure_reader.h"

#include "base/text.h"
#include "output/json_file.h"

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
