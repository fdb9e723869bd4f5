#include "profile/top_functions.h"

#include "base/clock.h"
#include "base/text.h"
#include "common/memory.h"
#include "common/style.h"
#include "profile/names.h"
#include "profile/ranking.h"

#include <stdlib.h>
#include <string.h>

enum { ROWS = 15, TITLE_WIDTH = 12, FIGURE_WIDTH = 11, SHARE_WIDTH = 7 };

static struct amount figure(const struct profile *profile, enum weight weight, double value)
{
    struct amount amount = {"-"};
    if (profile_knows(profile, weight))
        text_format(amount.text, sizeof amount.text, "%s%s", weight_kinds[weight].mark,
                    format_amount(value, weight_kinds[weight].unit).text);
    return amount;
}

static void print_totals(FILE *stream, const struct profile *profile)
{
    const struct palette *palette = palette_for(stream);
    fprintf(stream, "\n%s", palette->bold);
    print_inert(stream, profile->subject);
    fprintf(stream, "%s, for %s\n\n", palette->reset,
            format_amount(seconds_of(profile->wall_ns), "s").text);
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        char *remark = weight_remark(profile, weight);
        fprintf(stream, "  %-*s%s%*s%s  %s", TITLE_WIDTH, weight_kinds[weight].title, palette->bold,
                FIGURE_WIDTH, figure(profile, weight, total_weight(profile, weight)).text,
                palette->reset, palette->dim);
        print_wrapped(stream, 2 + TITLE_WIDTH + FIGURE_WIDTH + 2, remark);
        fputs(palette->reset, stream);
        free(remark);
    }
}

/* Where there is not room for both, the name comes before its place. */
static void print_function(FILE *stream, const struct ranked *row, size_t room)
{
    const struct function *function = row->function;
    char *name = short_name(function->name), *place = NULL;
    if (function->file && row->line)
        place = text_new("%s:%u", basename(function->file), row->line);
    else if (function->object && *name != '[')
        place = text_new("%s", basename(function->object));

    if (strlen(name) > room) {
        char *end = name + room - 2;
        while (end > name && (*end & 0xc0) == 0x80) /* within a character */
            end--;
        memcpy(end, "..", sizeof "..");
    }
    print_inert(stream, name);
    if (place && strlen(name) + 2 + strlen(place) <= room) {
        fprintf(stream, "  %s", palette_for(stream)->dim);
        print_inert(stream, place);
        fputs(palette_for(stream)->reset, stream);
    }
    free(name);
    free(place);
}

static void print_rows(FILE *stream, const struct profile *profile, const struct ranking *ranking)
{
    const struct palette *palette = palette_for(stream);
    double whole = total_weight(profile, ranking->weight);
    size_t room = line_width(stream) - 2 * SHARE_WIDTH - 4 - FIGURE_WIDTH;

    /* A narrow terminal has room only for the weight that was asked for. */
    bool shown[WEIGHT_COUNT];
    fprintf(stream, "\n%s%*s%*s", palette->dim, SHARE_WIDTH + 1, "self", SHARE_WIDTH, "total");
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        bool is_chosen = weight == ranking->weight;
        shown[weight] = is_chosen || (profile_knows(profile, weight) && line_width(stream) >= 90);
        room -= shown[weight] && !is_chosen ? FIGURE_WIDTH : 0;
        if (shown[weight])
            fprintf(stream, "%*s", FIGURE_WIDTH, weight_kinds[weight].name);
    }
    fprintf(stream, "  function, by %s%s\n", weight_kinds[ranking->weight].name, palette->reset);

    const struct ranked *end = ranking->rows + (ranking->count < ROWS ? ranking->count : ROWS);
    for (const struct ranked *row = ranking->rows; row < end && row->self[WEIGHT_TIME] > 0; row++) {
        fprintf(stream, "%*s%*s", SHARE_WIDTH + 1,
                format_amount(100 * row->self[ranking->weight] / whole, "%").text, SHARE_WIDTH,
                format_amount(100 * row->total[ranking->weight] / whole, "%").text);
        for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
            if (shown[weight])
                fprintf(stream, "%*s", FIGURE_WIDTH,
                        figure(profile, weight, row->self[weight]).text);
        fputs("  ", stream);
        print_function(stream, row, room);
        fputc('\n', stream);
    }
}

void top_functions_print(FILE *stream, const struct profile *profile, const char *path)
{
    const struct palette *palette = palette_for(stream);
    struct ranking ranking = rank_functions(profile);
    print_totals(stream, profile);
    if (ranking.count > 0)
        print_rows(stream, profile, &ranking);
    free(ranking.rows);

    json_t *warnings = profile_warnings(profile);
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        fprintf(stream, "%s  %swarning:%s ", i ? "" : "\n", palette->warning, palette->reset);
        print_wrapped(stream, strlen("  warning: "),
                      json_string_value(json_array_get(warnings, i)));
    }
    json_decref(warnings);
    if (path) {
        fputs("\n  Saved in ", stream);
        print_inert(stream, path);
        fputc('\n', stream);
    }
}

static json_t *weights_json(const struct profile *profile, const double values[WEIGHT_COUNT])
{
    json_t *object = must(json_object());
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
        if (profile_knows(profile, weight))
            json_object_set_new(object, weight_kinds[weight].key, json_quantity(values[weight]));
    return object;
}

static json_t *reading_json(double value, const char *unit, const char *source, const char *quality)
{
    return must(json_pack("{s:o, s:s, s:s, s:s}", "value", json_quantity(value), "unit", unit,
                          "source", source, "quality", quality));
}

static json_t *totals_json(const struct profile *profile)
{
    static const char *const qualities[] = {"measured", "estimated", "probed"};
    const char *sources[] = {"perf", *profile->energy_meter ? "cpu-share" : "energy-model",
                             "near-probe"};
    json_t *totals = must(json_object());
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
        if (profile_knows(profile, weight))
            json_object_set_new(totals, weight_kinds[weight].key,
                                reading_json(total_weight(profile, weight),
                                             weight_kinds[weight].unit, sources[weight],
                                             qualities[weight]));

    double low_j, high_j;
    json_t *energy = json_object_get(totals, weight_kinds[WEIGHT_ENERGY].key);
    energy_range(profile, &low_j, &high_j);
    if (energy) {
        json_object_set_new(energy, "low", json_quantity(low_j));
        json_object_set_new(energy, "high", json_quantity(high_j));
    }
    return totals;
}

json_t *top_functions_json(const struct profile *profile)
{
    struct ranking ranking = rank_functions(profile);
    json_t *functions = must(json_array());
    for (const struct ranked *row = ranking.rows; row < ranking.rows + ranking.count; row++)
        json_array_append_new(
            functions,
            json_pack(
                "{s:o, s:o, s:o, s:o, s:o, s:o}", "name", json_text(row->function->name), "object",
                json_text(row->function->object), "file", json_text(row->function->file), "line",
                row->line ? json_integer(row->line) : json_null(), "self",
                weights_json(profile, row->self), "total", weights_json(profile, row->total)));
    free(ranking.rows);

    return must(json_pack("{s:o, s:f, s:I, s:o, s:o, s:o}", "command", json_text(profile->subject),
                          "wall_s", seconds_of(profile->wall_ns), "samples",
                          (json_int_t)profile->samples, "warnings", profile_warnings(profile),
                          "totals", totals_json(profile), "functions", functions));
}
