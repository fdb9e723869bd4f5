/* The text report of `prony profile`. */
#include "base/clock.h"
#include "base/text.h"
#include "output/notice.h"
#include "output/table.h"
#include "profile/formats.h"
#include "profile/ranking.h"
#include "symbols/demangle.h"
#include "util/alloc.h"

#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { ROWS = 15, EXTRA_ROWS = 8, MIN_NAME_WIDTH = 12, CAUSE_WIDTH = 6 };

static struct value_text figure(const struct profile *profile, enum weight weight, double value)
{
    struct value_text amount = {"-"};
    if (profile_has_weight(profile, weight))
        text_format(amount.text, sizeof amount.text, "%s%s", weight_kinds[weight].mark,
                    format_value(value, weight_kinds[weight].unit).text);
    return amount;
}

static void print_totals(FILE *stream, const struct profile *profile)
{
    print_styled(stream, SGR_BOLD, "\n%s", profile->subject);
    fprintf(stream, ", for %s\n\n", format_value(seconds_of(profile->wall_ns), "s").text);
    struct text_table table = report_table(stream);
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        char *remark = weight_remark(profile, weight);
        TABLE_ADD_CELLS(&table, weight_kinds[weight].title,
                        figure(profile, weight, total_weight(profile, weight)).text, "");
        table_add_cell(&table, SGR_DIM, "%s", remark);
        table_end_row(&table);
        free(remark);
    }
    table_print(&table);
}

/* Ends the row with a name and a source location. On a terminal, the location is left out if it
 * does not fit, and then the middle of the name. */
static void add_function(struct text_table *table, const struct ranking_row *row)
{
    size_t room = (size_t)MAX(table->line_width - table->margin - table->start - 1, MIN_NAME_WIDTH);
    room = isatty(fileno(table->stream)) ? room : SIZE_MAX;
    const struct function *function = row->function;
    char *name = short_name(function->name), *location = NULL;
    if (function->file && row->line)
        location = text_new("%s:%u", basename(function->file), row->line);
    else if (function->object && *name != '[')
        location = text_new("%s", basename(function->file ? function->file : function->object));

    char *elided = elide_name(name, room);
    bool fits = location && strlen(name) + 2 + strlen(location) <= room;
    TABLE_ADD_ROW(table, elided, fits ? location : "");
    free(elided);
    free(name);
    free(location);
}

static void print_rows(FILE *stream, const struct profile *profile, const struct ranking *ranking)
{
    double whole = total_weight(profile, ranking->weight);
    struct table_column columns[WEIGHT_COUNT + 5] = {{"self", ALIGN_RIGHT, SHARE_WIDTH},
                                                     {"total", ALIGN_RIGHT, SHARE_WIDTH}};
    size_t count = 2;

    /* A narrow terminal has room only for the weight that was asked for. */
    bool shown[WEIGHT_COUNT];
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        shown[weight] = weight == ranking->weight ||
                        (profile_has_weight(profile, weight) && line_width(stream) >= 90);
        if (shown[weight])
            columns[count++] =
                (struct table_column){weight_kinds[weight].name, ALIGN_RIGHT, FIGURE_WIDTH};
    }
    bool shows_cause = ranking->weight == WEIGHT_CONTENTION;
    if (shows_cause)
        columns[count++] = (struct table_column){"cause", ALIGN_LEFT, CAUSE_WIDTH};
    char *heading = text_new("function, by %s", weight_kinds[ranking->weight].name);
    columns[count++] = (struct table_column){heading, ALIGN_NONE};
    columns[count++] = (struct table_column){"", .style = SGR_DIM};
    struct text_table table = table_new(stream, 2, columns, count, true);
    table_print_headings(&table);

    const struct ranking_row *end = ranking->rows + MIN(ranking->count, ROWS);
    for (const struct ranking_row *row = ranking->rows; row < end && row->self[WEIGHT_TIME] > 0;
         row++) {
        TABLE_ADD_CELLS(&table, format_value(100 * row->self[ranking->weight] / whole, "%").text,
                        format_value(100 * row->total[ranking->weight] / whole, "%").text);
        for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
            if (shown[weight])
                TABLE_ADD_CELLS(&table, figure(profile, weight, row->self[weight]).text);
        if (shows_cause)
            TABLE_ADD_CELLS(&table, main_cause(row->by_cause) ? main_cause(row->by_cause) : "-");
        add_function(&table, row);
    }
    free(heading);
}

static void print_changes(FILE *stream, const struct ranking *ranking)
{
    static const struct table_column columns[] = {
        {"added", ALIGN_RIGHT, FIGURE_WIDTH},    {"time", ALIGN_RIGHT, FIGURE_WIDTH},
        {"baseline", ALIGN_RIGHT, FIGURE_WIDTH}, {"change", ALIGN_RIGHT, FIGURE_WIDTH},
        {"function, by time added", ALIGN_NONE}, {"", .style = SGR_DIM}};
    struct text_table table = STREAMED_TABLE(stream, 2, columns);
    table_print_headings(&table);
    const struct ranking_row *row = ranking->rows, *end = row + ranking->count;
    for (size_t shown = 0; row < end && shown < ROWS; row++) {
        double now_s = row->self[WEIGHT_TIME], then_s = row->baseline_s;
        if (now_s == 0 && then_s == 0)
            continue;
        TABLE_ADD_CELLS(&table, format_value(round(1e6 * (now_s - then_s)) / 1e6, "s").text,
                        format_value(now_s, "s").text, format_value(then_s, "s").text);
        table_add_cell(&table, NULL, then_s > 0 ? "%+.0f%%" : "new", 100 * (now_s / then_s - 1));
        add_function(&table, row);
        shown++;
    }
}

static double seconds_at(const struct ranking_row *row, size_t member)
{
    return *(const double *)((const char *)row + member);
}

static int by_member(const void *left, const void *right, void *member)
{
    double difference = seconds_at(left, *(size_t *)member) - seconds_at(right, *(size_t *)member);
    return (difference < 0) - (difference > 0);
}

/* Sorts the rows by the time at this offset in them, and prints those that have any. */
static void print_extra_table(FILE *stream, const struct profile *profile, struct ranking *ranking,
                              size_t member, const char *heading)
{
    qsort_r(ranking->rows, ranking->count, sizeof *ranking->rows, by_member, &member);
    const struct table_column columns[] = {{"share", ALIGN_RIGHT, SHARE_WIDTH},
                                           {"time", ALIGN_RIGHT, FIGURE_WIDTH},
                                           {heading, ALIGN_NONE},
                                           {"", .style = SGR_DIM}};
    struct text_table table = STREAMED_TABLE(stream, 2, columns);
    double whole_s = total_weight(profile, WEIGHT_TIME), seconds;
    for (size_t i = 0; i < MIN(ranking->count, EXTRA_ROWS) &&
                       (seconds = seconds_at(&ranking->rows[i], member)) > 0;
         i++) {
        if (i == 0) {
            fputc('\n', stream);
            table_print_headings(&table);
        }
        TABLE_ADD_CELLS(&table, format_value(100 * seconds / whole_s, "%").text,
                        format_value(seconds, "s").text);
        add_function(&table, &ranking->rows[i]);
    }
}

void top_functions_print(FILE *stream, const struct profile *profile, const char *path)
{
    struct ranking ranking = rank_functions(profile);
    print_totals(stream, profile);
    fputs(ranking.count > 0 ? "\n" : "", stream);
    if (ranking.count > 0 && profile->baseline)
        print_changes(stream, &ranking);
    else if (ranking.count > 0)
        print_rows(stream, profile, &ranking);
    print_extra_table(stream, profile, &ranking, offsetof(struct ranking_row, interpreting_s),
                      "Python function, with the native code that it calls");
    print_extra_table(stream, profile, &ranking, offsetof(struct ranking_row, openmp_wait_s),
                      "OpenMP waiting, by region or serial code");
    free(ranking.rows);
    threads_print(stream, profile);

    json_t *warnings = profile_warnings(profile);
    fputs(json_array_size(warnings) ? "\n" : "", stream);
    print_warnings(stream, 2, warnings);
    json_decref(warnings);
    if (path)
        print_styled(stream, NULL, "\n  Saved in %s\n", path);
}
