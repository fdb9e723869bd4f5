#include "measure/region_merge.h"

#include "base/text.h"
#include "board/naming.h"
#include "util/alloc.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum combination { COMBINE_SUM, COMBINE_MEAN, COMBINE_PEAK };

/* Where a column of the report that is being added goes. */
struct merged_column {
    int place; /* -1 for nowhere */
    enum combination combination;
};

void region_merge_init(struct region_merge *merge)
{
    *merge = (struct region_merge){0};
    region_report_init(&merge->sum);
}

void region_merge_free(struct region_merge *merge)
{
    region_report_free(&merge->sum);
    hash_index_free(&merge->rows);
}

bool region_meter_is_sum(const struct region_meter *meter)
{
    return !has_word("W MHz % C", unit_of_name(meter->name));
}

static struct merged_column place_column(struct region_report *sum,
                                         const struct region_meter *meter)
{
    enum combination combination = region_meter_is_sum(meter) ? COMBINE_SUM : COMBINE_MEAN;
    return (struct merged_column){region_report_column(sum, meter),
                                  strcmp(meter->name, "temp_c") == 0 ? COMBINE_PEAK : combination};
}

static uint32_t place_row(struct region_merge *merge, int32_t parent, const char *name)
{
    uint32_t *place = hash_index_at(&merge->rows, (uint64_t)parent, hash_text(0, name));
    if (*place != NONE)
        return *place < merge->sum.row_count ? *place : NONE;
    *place = (uint32_t)merge->sum.row_count;
    struct region_row *row = region_report_add_row(&merge->sum, parent, name);
    if (!row) {
        merge->overflowed = true;
        *place = MAX_REGIONS;
        return NONE;
    }
    row->figures.flags = ROW_INHERITED; /* until a process has it as its own */
    return *place;
}

static double combine(double ours, double theirs, enum combination combination, double share)
{
    if (isnan(ours) || isnan(theirs))
        return isnan(ours) ? theirs : ours;
    if (combination == COMBINE_MEAN)
        return isfinite(share) ? ours + share * (theirs - ours) : ours;
    return combination == COMBINE_SUM ? ours + theirs : fmax(ours, theirs);
}

static void clear_row(struct region_row *row)
{
    row->figures.flags = 0;
    row->figures.calls = 0;
    row->figures.first_ns = row->figures.last_ns = 0;
    row->thread_count = 0;
    for (size_t i = 0; i < MAX_REGION_METERS; i++)
        row->figures.values[i] = NAN;
}

/* Processes that ran at once were in the region for no longer than from the first's start to the
 * last's end. */
static void limit_wall_time(struct region_figures *sum, const struct region_figures *added,
                            double longest_s)
{
    if (!added->first_ns)
        return;
    bool overlaps = sum->first_ns && added->first_ns < sum->last_ns;
    sum->first_ns = sum->first_ns ? MIN(sum->first_ns, added->first_ns) : added->first_ns;
    sum->last_ns = MAX(sum->last_ns, added->last_ns);
    double *wall_s = &sum->values[COLUMN_WALL_TIME];
    if (overlaps)
        *wall_s = fmax(fmin(*wall_s, (double)(sum->last_ns - sum->first_ns) / 1e9), longest_s);
}

/* A region that was open at a fork counts the child process already, so the child's own row for it
 * is used only if the parent has reported none. */
static void merge_row(struct region_row *into, const struct region_row *row,
                      const struct merged_column *columns, size_t column_count)
{
    struct region_figures *sum = &into->figures;
    const struct region_figures *added = &row->figures;
    if (added->flags & ~sum->flags & ROW_INHERITED)
        return;
    if (sum->flags & ~added->flags & ROW_INHERITED)
        clear_row(into);

    double time_s = added->values[COLUMN_THREAD_TIME];
    double share = time_s / (time_s + sum->values[COLUMN_THREAD_TIME]);
    double longest_s = fmax(sum->values[COLUMN_WALL_TIME], added->values[COLUMN_WALL_TIME]);
    for (size_t i = 0; i < column_count; i++)
        if (columns[i].place >= 0)
            sum->values[columns[i].place] = combine(sum->values[columns[i].place], added->values[i],
                                                    columns[i].combination, share);
    limit_wall_time(sum, added, longest_s);
    sum->calls += added->calls;
    sum->flags |= added->flags;
    for (size_t i = 0; i < row->thread_count; i++)
        if (!region_row_add_thread(into, &row->threads[i]))
            out_of_memory();
}

static void merge_problems(struct region_report *sum, const struct region_report *report)
{
    if (sum->mistakes == 0)
        memcpy(sum->first_mistake, report->first_mistake, sizeof sum->first_mistake);
    sum->mistakes += MIN(MAX(report->mistakes, 0), INT32_MAX);
    if (!*sum->uncounted_children)
        memcpy(sum->uncounted_children, report->uncounted_children, sizeof sum->uncounted_children);
}

void region_merge_add(struct region_merge *merge, const struct region_report *report,
                      uint32_t *places)
{
    struct merged_column columns[MAX_REGION_METERS];
    for (size_t i = 0; i < report->meter_count; i++)
        columns[i] = place_column(&merge->sum, &report->meters[i]);
    for (size_t i = 0; i < report->row_count; i++) {
        const struct region_row *row = &report->rows[i];
        int32_t parent = row->figures.parent;
        if (parent == NO_PARENT)
            places[i] = place_row(merge, NO_PARENT, row->figures.name);
        else if (places[parent] != NONE)
            places[i] = place_row(merge, (int32_t)places[parent], row->figures.name);
        else
            places[i] = NONE;
        if (places[i] != NONE)
            merge_row(&merge->sum.rows[places[i]], row, columns, report->meter_count);
    }
    merge_problems(&merge->sum, report);
}
