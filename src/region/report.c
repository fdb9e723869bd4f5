#include "region/report.h"

#include "base/array.h"
#include "base/text.h"
#include "base/utf8.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void region_report_init(struct region_report *report)
{
    *report = (struct region_report){
        .meters = {[COLUMN_THREAD_TIME] = {"time_s", "clock"},
                   [COLUMN_WALL_TIME] = {"wall_s", "clock"},
                   [COLUMN_CPU_TIME] = {"cpu_s", "clock"}},
        .meter_count = STANDARD_COLUMNS,
    };
}

void region_report_free(struct region_report *report)
{
    for (size_t i = 0; i < report->row_count; i++)
        free(report->rows[i].threads);
    free(report->rows);
    region_report_init(report);
}

int region_report_find_column(const struct region_report *report, const char *name)
{
    for (size_t i = 0; i < report->meter_count; i++)
        if (strcmp(report->meters[i].name, name) == 0)
            return (int)i;
    return -1;
}

int region_report_column(struct region_report *report, const struct region_meter *meter)
{
    int column = region_report_find_column(report, meter->name);
    if (column >= 0 || report->meter_count == MAX_REGION_METERS)
        return column;
    report->meters[report->meter_count] = *meter;
    return (int)report->meter_count++;
}

struct region_row *region_report_add_row(struct region_report *report, int32_t parent,
                                         const char *name)
{
    if (parent < NO_PARENT || parent >= (int32_t)report->row_count ||
        report->row_count == MAX_REGIONS)
        return NULL;
    int depth = parent == NO_PARENT ? 0 : report->rows[parent].depth + 1;
    struct region_row *row =
        depth < MAX_REGION_DEPTH ? APPEND(report->rows, report->row_count) : NULL;
    if (!row)
        return NULL;
    text_copy(row->figures.name, MAX_REGION_NAME + 1, name);
    utf8_sanitize(row->figures.name);
    row->figures.parent = parent;
    row->depth = depth;
    for (size_t i = 0; i < MAX_REGION_METERS; i++)
        row->figures.values[i] = NAN;
    return row;
}

/* The main thread is also OpenMP's thread 0, so a team comes first. */
static uint64_t sort_key(struct thread_label label)
{
    return (uint64_t)(label.number > 0 && !label.is_openmp) << 32 | label.number;
}

bool region_row_add_thread(struct region_row *row, const struct thread_figures *thread)
{
    size_t at = row->thread_count;
    while (at > 0 && sort_key(row->threads[at - 1].label) >= sort_key(thread->label))
        at--;
    if (at < row->thread_count && sort_key(row->threads[at].label) == sort_key(thread->label)) {
        struct thread_figures *same = &row->threads[at];
        same->calls += thread->calls;
        same->time_s += thread->time_s;
        same->cpu_s += thread->cpu_s;
        same->label.tid = same->label.tid == thread->label.tid ? same->label.tid : 0;
        return true;
    }
    if (row->thread_count == MAX_REGION_THREADS)
        return true;
    if (!APPEND(row->threads, row->thread_count))
        return false;
    memmove(&row->threads[at + 1], &row->threads[at],
            (row->thread_count - 1 - at) * sizeof *thread);
    row->threads[at] = *thread;
    return true;
}

double region_row_value(const struct region_row *row, int column)
{
    return column < 0 ? NAN : row->figures.values[column];
}

/* Each row takes the next free position within its parent's, and leaves room for its own subtree.
 */
size_t *region_report_order(const struct region_report *report)
{
    size_t count = report->row_count, next_outermost = 0;
    size_t *order = calloc(3 * count + 1, sizeof *order);
    if (!order)
        return NULL;
    size_t *descendants = order + count, *next_free = descendants + count;
    for (size_t i = count; i-- > 0;)
        if (report->rows[i].figures.parent != NO_PARENT)
            descendants[report->rows[i].figures.parent] += descendants[i] + 1;
    for (size_t i = 0; i < count; i++) {
        int32_t parent = report->rows[i].figures.parent;
        size_t *position = parent == NO_PARENT ? &next_outermost : &next_free[parent];
        order[*position] = i;
        next_free[i] = *position + 1;
        *position += descendants[i] + 1;
    }
    return order;
}

void balance_add(struct balance *balance, size_t member, double time_s)
{
    if (balance->times.count == 0 || time_s > balance->times.max)
        balance->slowest = member;
    running_stats_add(&balance->times, time_s);
}

double balance_imbalance_pct(const struct balance *balance)
{
    return balance->times.mean > 0 ? fmax(0, 100 * (balance->times.max / balance->times.mean - 1))
                                   : 0;
}

struct balance region_row_balance(const struct region_row *row)
{
    struct balance balance = {0};
    for (size_t i = 0; i < row->thread_count; i++)
        balance_add(&balance, i, row->threads[i].time_s);
    return balance;
}

struct thread_title thread_title(struct thread_label label)
{
    struct thread_title title;
    text_format(title.text, sizeof title.text, "%sthread %u", label.is_openmp ? "OpenMP " : "",
                label.number);
    return title;
}
