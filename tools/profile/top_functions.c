/* The text report of `prony profile`. */
#include "base/clock.h"
#include "base/text.h"
#include "output/format.h"
#include "output/notice.h"
#include "profile/formats.h"
#include "profile/ranking.h"
#include "symbols/demangle.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 15, TITLE_WIDTH = 12, FIGURE_WIDTH = 11, SHARE_WIDTH = 7 };

static struct amount figure(const struct profile *profile, enum weight weight, double value)
{
    struct amount amount = {"-"};
    if (profile_has_weight(profile, weight))
        text_format(amount.text, sizeof amount.text, "%s%s", weight_kinds[weight].mark,
                    format_amount(value, weight_kinds[weight].unit).text);
    return amount;
}

static void print_totals(FILE *stream, const struct profile *profile)
{
    const struct palette *palette = palette_for(stream);
    fprintf(stream, "\n%s", palette->bold);
    print_sanitized(stream, profile->subject);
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

/* The source location is left out if it does not fit beside the name. */
static void print_function(FILE *stream, const struct ranking_row *row, size_t room)
{
    const struct function *function = row->function;
    char *name = short_name(function->name), *place = NULL;
    if (function->file && row->line)
        place = text_new("%s:%u", basename(function->file), row->line);
    else if (function->object && *name != '[')
        place = text_new("%s", basename(function->object));

    if (strlen(name) > room) {
        char *end = name + room - 2;
        while (end > name && (*end & 0xc0) == 0x80) /* a UTF-8 continuation byte */
            end--;
        memcpy(end, "..", sizeof "..");
    }
    print_sanitized(stream, name);
    if (place && strlen(name) + 2 + strlen(place) <= room) {
        fprintf(stream, "  %s", palette_for(stream)->dim);
        print_sanitized(stream, place);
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
        shown[weight] =
            is_chosen || (profile_has_weight(profile, weight) && line_width(stream) >= 90);
        room -= shown[weight] && !is_chosen ? FIGURE_WIDTH : 0;
        if (shown[weight])
            fprintf(stream, "%*s", FIGURE_WIDTH, weight_kinds[weight].name);
    }
    fprintf(stream, "  function, by %s%s\n", weight_kinds[ranking->weight].name, palette->reset);

    const struct ranking_row *end = ranking->rows + (ranking->count < ROWS ? ranking->count : ROWS);
    for (const struct ranking_row *row = ranking->rows; row < end && row->self[WEIGHT_TIME] > 0;
         row++) {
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

static void print_changes(FILE *stream, const struct ranking *ranking)
{
    const struct palette *palette = palette_for(stream);
    fprintf(stream, "\n%s%*s%*s%*s%*s  function, by time added%s\n", palette->dim, FIGURE_WIDTH,
            "added", FIGURE_WIDTH, "time", FIGURE_WIDTH, "baseline", FIGURE_WIDTH, "change",
            palette->reset);
    const struct ranking_row *row = ranking->rows, *end = row + ranking->count;
    for (size_t shown = 0; row < end && shown < ROWS; row++) {
        double now_s = row->self[WEIGHT_TIME], then_s = row->baseline_s;
        if (now_s == 0 && then_s == 0)
            continue;
        char change[24] = "new";
        if (then_s > 0)
            text_format(change, sizeof change, "%+.0f%%", 100 * (now_s / then_s - 1));
        fprintf(stream, "%*s%*s%*s%*s  ", FIGURE_WIDTH,
                format_amount(round(1e6 * (now_s - then_s)) / 1e6, "s").text, FIGURE_WIDTH,
                format_amount(now_s, "s").text, FIGURE_WIDTH, format_amount(then_s, "s").text,
                FIGURE_WIDTH, change);
        print_function(stream, row, line_width(stream) - 4 * FIGURE_WIDTH - 3);
        fputc('\n', stream);
        shown++;
    }
}

void top_functions_print(FILE *stream, const struct profile *profile, const char *path)
{
    struct ranking ranking = rank_functions(profile);
    print_totals(stream, profile);
    if (ranking.count > 0 && profile->baseline)
        print_changes(stream, &ranking);
    else if (ranking.count > 0)
        print_rows(stream, profile, &ranking);
    free(ranking.rows);

    json_t *warnings = profile_warnings(profile);
    fputs(json_array_size(warnings) ? "\n" : "", stream);
    for (size_t i = 0; i < json_array_size(warnings); i++)
        print_warning(stream, 2, json_string_value(json_array_get(warnings, i)));
    json_decref(warnings);
    if (path) {
        fputs("\n  Saved in ", stream);
        print_sanitized(stream, path);
        fputc('\n', stream);
    }
}
