#include "measure/regions.h"

#include "base/text.h"
#include "client/energy.h"
#include "measure/region_merge.h"
#include "region/report_json.h"
#include "region/sink.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Processes that ran one after another still add up to a little more than one of our readings. */
#define OVERLAP_SLACK 1.05

int regions_offer_memfd(const char *variable, const char *name)
{
    char path[64];
    int fd = memfd_create(name, MFD_CLOEXEC);
    text_format(path, sizeof path, "/proc/%d/fd/%d", getpid(), fd);
    if (fd >= 0)
        setenv(variable, path, 1);
    return fd;
}

int regions_listen(void)
{
    return regions_offer_memfd(REGION_SINK_VARIABLE, REGION_SINK_NAME);
}

/* A thread's region can outlive the one that it is nested in, and is then no part of it. */
static bool lies_within_parent(const struct region_report *sum, const struct region_figures *row)
{
    return row->parent == NO_PARENT ||
           row->values[COLUMN_WALL_TIME] <=
               OVERLAP_SLACK * sum->rows[row->parent].figures.values[COLUMN_WALL_TIME];
}

/* Each process shares the machine's energy among its own threads, and knows of no other. So regions
 * that together claim more than the one around them, or than the machine drew, are scaled down. */
static void share_among_processes(struct region_report *sum, const char *meter, double drawn_j)
{
    int column = region_report_find_column(sum, meter);
    if (column < 0)
        return;
    double *claims = must(calloc(sum->row_count + 1, sizeof *claims)); /* by parent + 1 */
    for (const struct region_row *row = sum->rows; row < sum->rows + sum->row_count; row++)
        if (lies_within_parent(sum, &row->figures))
            claims[row->figures.parent + 1] += fmax(0, row->figures.values[column]);
    for (size_t i = 0; i < sum->row_count; i++) {
        struct region_figures *row = &sum->rows[i].figures;
        double available_j =
            row->parent == NO_PARENT ? drawn_j : sum->rows[row->parent].figures.values[column];
        if (lies_within_parent(sum, row) && claims[row->parent + 1] > OVERLAP_SLACK * available_j) {
            row->values[column] *= available_j / claims[row->parent + 1];
            row->flags |= ROW_SHARED;
        }
    }
    free(claims);
}

static void average_over_runs(struct region_report *sum, double runs)
{
    for (size_t column = 0; column < sum->meter_count; column++)
        if (region_meter_is_sum(&sum->meters[column]))
            for (size_t i = 0; i < sum->row_count; i++)
                sum->rows[i].figures.values[column] /= runs;
    for (struct region_row *row = sum->rows; row < sum->rows + sum->row_count; row++) {
        row->figures.calls /= runs;
        for (size_t i = 0; i < row->thread_count; i++) {
            row->threads[i].calls /= runs;
            row->threads[i].time_s /= runs;
            row->threads[i].cpu_s /= runs;
        }
    }
}

struct sink_counts {
    size_t started, reported;
};

static struct sink_counts merge_messages(const char *data, size_t size, struct region_merge *merge)
{
    struct sink_counts counts = {0};
    uint32_t *places = must(calloc(MAX_REGIONS, sizeof *places));
    for (const char *end = data + size; data < end;) {
        struct region_report process;
        enum sink_message message = sink_parse(&data, end, &process);
        counts.started += message == SINK_START;
        counts.reported += message == SINK_REPORT;
        if (message == SINK_REPORT)
            region_merge_add(merge, &process, places);
        region_report_free(&process);
    }
    free(places);
    return counts;
}

void regions_collect(int sink, struct run_report *report)
{
    off_t size = lseek(sink, 0, SEEK_END);
    void *data = size > 0 ? mmap(NULL, (size_t)size, PROT_READ, MAP_PRIVATE, sink, 0) : MAP_FAILED;
    if (data == MAP_FAILED)
        return;
    struct region_merge merge;
    region_merge_init(&merge);
    struct sink_counts counts = merge_messages(data, (size_t)size, &merge);
    munmap(data, (size_t)size);

    struct region_report *sum = &merge.sum;
    average_over_runs(sum, (double)report->runs);
    if (counts.reported > report->runs) {
        share_among_processes(sum, "energy_j", measured_energy_j(&report->figures));
        share_among_processes(sum, meter_quantity(GPU_TOTAL_ENERGY),
                              figures_value(&report->figures, GPU_TOTAL_ENERGY));
    }
    if (merge.overflowed && sum->mistakes++ == 0)
        text_format(sum->first_mistake, sizeof sum->first_mistake,
                    "the processes together have more than %d regions", MAX_REGIONS);
    if (sum->row_count > 0 || sum->mistakes > 0 || counts.started > counts.reported)
        report->regions = must(region_report_to_json(sum));
    if (counts.started > counts.reported)
        json_object_set_new(report->regions, "unreported_processes",
                            json_integer((json_int_t)(counts.started - counts.reported)));
    region_merge_free(&merge);
}
