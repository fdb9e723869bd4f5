#include "compare/summary.h"

#include "base/number.h"
#include "base/text.h"
#include "base/utf8.h"
#include "compare/report.h"
#include "compare/significance.h"
#include "output/csv.h"
#include "output/table.h"
#include "util/alloc.h"

#include <stdlib.h>

#define MAX_INFORMATIVE_WIDTH 25 /* the upper bound over the lower */

enum { MAX_METRICS_SHOWN = 3, USUAL_TABLE_WIDTH = 96 };

/* One metric of one command. */
struct summary_row {
    const struct candidate *candidate;
    size_t number; /* of the command, from 1 */
    enum compare_metric metric;
    bool is_first; /* of this command's rows */
    struct interval ratio;
};

struct summary {
    struct summary_row rows[MAX_COMMANDS * MAX_METRICS_SHOWN];
    size_t count;
};

enum summary_column {
    COLUMN_COMMAND,
    COLUMN_METRIC,
    COLUMN_MEDIAN,
    COLUMN_SPREAD,
    COLUMN_MIN,
    COLUMN_MAX,
    COLUMN_USER,
    COLUMN_SYSTEM,
    COLUMN_MEMORY,
    COLUMN_ENERGY,
    COLUMN_CHANGE,
    COLUMN_INTERVAL,
    SUMMARY_COLUMNS
};

static const struct table_column columns[SUMMARY_COLUMNS] = {
    {"", ALIGN_LEFT, .style = SGR_BOLD},
    {"metric", ALIGN_LEFT},
    {"median", ALIGN_RIGHT, .style = SGR_BOLD},
    {"+-", ALIGN_RIGHT},
    {"min", ALIGN_RIGHT},
    {"max", ALIGN_RIGHT},
    {"user", ALIGN_RIGHT},
    {"system", ALIGN_RIGHT},
    {"memory", ALIGN_RIGHT},
    {"energy", ALIGN_RIGHT},
    {"change", ALIGN_RIGHT},
    {"99% interval", ALIGN_LEFT},
};
_Static_assert(CONFIDENCE_PCT == 99, "a heading states it");

bool is_informative(struct interval ratio)
{
    return ratio.high < MAX_INFORMATIVE_WIDTH * ratio.low;
}

struct value_text format_change(double ratio)
{
    struct value_text change = {""};
    if (!isnan(ratio)) /* adding 0 turns -0.0 into 0.0 */
        text_format(change.text, sizeof change.text, "%+.*f%%", ratio < 11,
                    round(1000 * (ratio - 1)) / 10 + 0.0);
    return change;
}

struct value_text format_change_interval(struct interval ratio)
{
    struct value_text range = {""};
    if (is_informative(ratio))
        text_format(range.text, sizeof range.text, "%s to %s", format_change(ratio.low).text,
                    format_change(ratio.high).text);
    else if (is_significant(ratio))
        text_format(range.text, sizeof range.text, "%s or %s",
                    format_change(ratio.low > 1 ? ratio.low : ratio.high).text,
                    ratio.low > 1 ? "more" : "less");
    else if (!isnan(ratio.value))
        text_copy(range.text, sizeof range.text, "too few runs");
    return range;
}

/* Wall time, the metric that decides, and the raw figure behind an adjusted one. */
static bool is_shown(enum compare_metric metric, enum compare_metric by)
{
    return metric == METRIC_WALL || metric == by || (metric == METRIC_CPU && by == METRIC_ADJUSTED);
}

static struct summary summarize(const struct comparison *comparison)
{
    struct summary summary = {0};
    for (size_t i = 0; i < comparison->count; i++) {
        const struct contrast *contrast = reported_contrast(comparison, i);
        for (enum compare_metric metric = 0; metric < COMPARE_METRICS; metric++)
            if (is_shown(metric, comparison->by))
                summary.rows[summary.count++] = (struct summary_row){
                    &comparison->candidates[i], i + 1, metric, metric == METRIC_WALL,
                    contrast ? contrast->ratios[metric] : (struct interval){NAN, NAN, NAN}};
    }
    return summary;
}

static struct value_text metric_cell(const struct summary_row *row, double value)
{
    struct figure figure = {row->candidate->series[row->metric].record, value};
    return format_figure(isnan(value) ? NULL : &figure);
}

/* A figure that stands once for each command. A model's energy would only repeat the CPU time. */
static struct value_text side_cell(const struct summary_row *row, enum compare_metric metric)
{
    struct figure median = candidate_median(row->candidate, metric);
    bool is_wanted = row->is_first && median.record.quality != PRONY_ESTIMATED;
    return is_wanted && !isnan(median.value) ? format_figure(&median) : (struct value_text){""};
}

static struct value_text cell_of(const struct summary_row *row, enum summary_column column)
{
    struct running_stats stats = candidate_stats(row->candidate, row->metric);
    struct value_text cell = {""};
    switch (column) {
    case COLUMN_COMMAND:
        if (row->is_first)
            text_format(cell.text, sizeof cell.text, "#%zu", row->number);
        return cell;
    case COLUMN_METRIC:
        text_copy(cell.text, sizeof cell.text, compare_metrics[row->metric].option);
        return cell;
    case COLUMN_MEDIAN:
        return metric_cell(row, candidate_median(row->candidate, row->metric).value);
    case COLUMN_SPREAD:
        return format_value(100 * running_stats_stddev(&stats) / stats.mean, "%");
    case COLUMN_MIN:
        return metric_cell(row, stats.min);
    case COLUMN_MAX:
        return metric_cell(row, stats.max);
    case COLUMN_USER:
        return side_cell(row, METRIC_USER);
    case COLUMN_SYSTEM:
        return side_cell(row, METRIC_SYSTEM);
    case COLUMN_MEMORY:
        return side_cell(row, METRIC_MEMORY);
    case COLUMN_ENERGY:
        return side_cell(row, METRIC_ENERGY);
    case COLUMN_CHANGE:
        return format_change(row->ratio.value);
    default:
        return format_change_interval(row->ratio);
    }
}

/* `shown` has a bit for each column. */
static void print_columns(FILE *stream, const struct summary *summary, unsigned shown)
{
    struct text_table table = TABLE(stream, 0, columns);
    for (size_t i = 0; i < summary->count; i++) {
        const struct summary_row *row = &summary->rows[i];
        if (!row->is_first && !(shown & 1U << COLUMN_METRIC))
            continue;
        const char *change_style = is_significant(row->ratio) ? SGR_BOLD : SGR_DIM;
        for (enum summary_column column = 0; column < SUMMARY_COLUMNS; column++)
            table_add_cell(&table, column >= COLUMN_CHANGE ? change_style : NULL, "%s",
                           shown & 1U << column ? cell_of(row, column).text : "");
        table_end_row(&table);
    }
    table_print(&table);
}

/* On a narrow terminal, the figures that stand once for each command go below the others. */
void summary_print(FILE *stream, const struct comparison *comparison)
{
    struct summary summary = summarize(comparison);
    unsigned below =
        line_width(stream) >= USUAL_TABLE_WIDTH
            ? 0
            : 1U << COLUMN_USER | 1U << COLUMN_SYSTEM | 1U << COLUMN_MEMORY | 1U << COLUMN_ENERGY;
    print_columns(stream, &summary, ~below);
    if (below)
        print_columns(stream, &summary, below | 1U << COLUMN_COMMAND);
}

/* An exported command stays on its row, so its line breaks and tabs become spaces. */
static char *sanitize_line(const char *given)
{
    char *text = must(strdup(given));
    for (char *c = text; (c = strpbrk(c, "\t\r\n"));)
        *c = ' ';
    return utf8_sanitize(text);
}

/* Markdown ------------------------------------------------------------------------------------ */

/* Not a code span: renderers disagree about a backslash before a pipe in one. */
static void write_markdown_text(FILE *stream, const char *given)
{
    char *text = sanitize_line(given);
    for (const char *c = text; *c; c++)
        fprintf(stream, strchr("\\`*_[]<>|&~$", *c) ? "\\%c" : "%c", *c);
    free(text);
}

static void write_markdown_cell(FILE *stream, const char *text)
{
    fputc(' ', stream);
    write_markdown_text(stream, text);
    fputs(" |", stream);
}

static const char *markdown_verdict(const struct comparison *comparison,
                                    const struct summary_row *row)
{
    if (row->metric != comparison->by || isnan(row->ratio.value))
        return "";
    if (row->candidate->regressed)
        return " **yes**";
    return row->ratio.high <= tolerated_ratio(comparison) ? " no" : " unclear";
}

static bool is_column_used(const struct summary *summary, enum summary_column column)
{
    for (size_t i = 0; i < summary->count; i++)
        if (*cell_of(&summary->rows[i], column).text)
            return true;
    return false;
}

void summary_write_markdown(FILE *stream, const struct comparison *comparison)
{
    struct summary summary = summarize(comparison);
    enum summary_column used[SUMMARY_COLUMNS];
    size_t count = 0;
    for (enum summary_column column = COLUMN_METRIC; column < SUMMARY_COLUMNS; column++)
        if (is_column_used(&summary, column))
            used[count++] = column;

    fputs("| command |", stream);
    for (size_t i = 0; i < count; i++)
        write_markdown_cell(stream, columns[used[i]].heading);
    fputs(comparison_is_gate(comparison) ? " regressed |\n|:--|" : "\n|:--|", stream);
    for (size_t i = 0; i < count; i++)
        fputs(columns[used[i]].alignment == ALIGN_RIGHT ? "--:|" : ":--|", stream);
    if (comparison_is_gate(comparison))
        fputs(":--|", stream);

    for (const struct summary_row *row = summary.rows; row < summary.rows + summary.count; row++) {
        fputs("\n|", stream);
        write_markdown_cell(stream, row->is_first ? candidate_label(row->candidate) : "");
        for (size_t i = 0; i < count; i++)
            write_markdown_cell(stream, cell_of(row, used[i]).text);
        if (comparison_is_gate(comparison))
            fprintf(stream, "%s |", markdown_verdict(comparison, row));
    }
    fputc('\n', stream);

    json_t *warnings = comparison_warnings(comparison);
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        fputs(i == 0 ? "\n**Warnings** (the commands are numbered from the top):\n\n- " : "- ",
              stream);
        write_markdown_text(stream, json_string_value(json_array_get(warnings, i)));
        fputc('\n', stream);
    }
    json_decref(warnings);
}
/* CSV ----------------------------------------------------------------------------------------- */

static void write_csv_text(FILE *stream, const char *given)
{
    char *text = sanitize_line(given);
    if (parse_double(text, &(double){0}))
        fputs(text, stream);
    else
        csv_write_text(stream, text, SIZE_MAX);
    free(text);
}

static void write_csv_row(FILE *stream, const struct summary_row *row)
{
    const struct candidate *candidate = row->candidate;
    struct running_stats stats = candidate_stats(candidate, row->metric);
    const double numbers[] = {
        stats.mean,
        running_stats_stddev(&stats),
        candidate_median(candidate, row->metric).value,
        candidate_median(candidate, METRIC_USER).value,
        candidate_median(candidate, METRIC_SYSTEM).value,
        stats.min,
        stats.max,
        candidate_median(candidate, METRIC_MEMORY).value,
        (double)candidate->runs,
        row->ratio.value,
        is_informative(row->ratio) ? row->ratio.low : NAN,
        is_informative(row->ratio) ? row->ratio.high : NAN,
    };
    write_csv_text(stream, candidate_label(candidate));
    for (size_t i = 0; i < LENGTH(numbers); i++)
        fprintf(stream, isfinite(numbers[i]) ? ",%.12g" : ",", numbers[i]);
    fprintf(stream, ",%s", candidate->series[row->metric].record.name);

    const char *name;
    json_t *value;
    json_object_foreach (candidate->parameters, name, value) {
        fputc(',', stream);
        write_csv_text(stream, json_string_value(value));
    }
    fputc('\n', stream);
}

void summary_write_csv(FILE *stream, const struct comparison *comparison)
{
    /* The first eight are hyperfine's columns. */
    fputs("command,mean,stddev,median,user,system,min,max,"
          "peak_rss_bytes,runs,ratio,ratio_low,ratio_high,meter",
          stream);
    const char *name;
    json_t *value;
    json_object_foreach (comparison->candidates[0].parameters, name, value)
        fprintf(stream, ",parameter_%s", name);
    fputc('\n', stream);

    struct summary summary = summarize(comparison);
    for (size_t i = 0; i < summary.count; i++)
        write_csv_row(stream, &summary.rows[i]);
}
