/* The part of the text report that divides the time among threads and processes. */
#include "output/format.h"
#include "output/table.h"
#include "profile/formats.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { ROWS = 8, ROWS_WHEN_SPLIT = 32 };

/* The threads that have one name, in processes that have one name. */
struct thread_group {
    const struct thread_tally *first;
    uint64_t samples;
    size_t count;
};

static int by_samples(const void *left, const void *right)
{
    const struct thread_group *a = left, *b = right;
    if (a->samples == b->samples)
        return (a->first > b->first) - (a->first < b->first);
    return a->samples < b->samples ? 1 : -1;
}

static struct thread_group *group_threads(const struct profile *profile, size_t *count)
{
    struct thread_group *groups = must(calloc(profile->thread_count, sizeof *groups));
    struct hash_index by_name = {0};
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread_tally *thread = &profile->threads[i];
        uint32_t *number =
            hash_index_at(&by_name, hash_text(hash_text(0, thread->process), thread->name),
                          profile->splits_threads ? i : 0);
        if (*number == NONE)
            groups[ *number = (uint32_t)(*count)++].first = thread;
        groups[*number].samples += thread->samples;
        groups[*number].count++;
    }
    hash_index_free(&by_name);
    qsort(groups, *count, sizeof *groups, by_samples);
    return groups;
}

void threads_print(FILE *stream, const struct profile *profile)
{
    static const struct table_column columns[] = {{"share", ALIGN_RIGHT, SHARE_WIDTH},
                                                  {"time", ALIGN_RIGHT, FIGURE_WIDTH},
                                                  {"process"},
                                                  {"thread"},
                                                  {"", .style = SGR_DIM}};
    if (profile->thread_count == 0)
        return;
    size_t count = 0, rows = profile->splits_threads ? ROWS_WHEN_SPLIT : ROWS;
    struct thread_group *groups = group_threads(profile, &count);
    if (count > 1 || profile->splits_threads) {
        struct text_table table = TABLE(stream, 2, columns);
        double whole_s = total_weight(profile, WEIGHT_TIME);
        for (const struct thread_group *group = groups; group < groups + MIN(count, rows);
             group++) {
            double cpu_s = (double)group->samples * profile->sample_s;
            TABLE_ADD_CELLS(&table, format_value(100 * cpu_s / whole_s, "%").text,
                            format_value(cpu_s, "s").text, group->first->process,
                            group->first->name);
            if (group->count > 1)
                table_add_cell(&table, NULL, "%zu threads", group->count);
            else
                table_add_cell(&table, NULL, "thread %d", group->first->tid);
            table_end_row(&table);
        }
        fputc('\n', stream);
        table_print(&table);
        if (count > rows)
            print_styled(stream, SGR_DIM, "  and %zu more, which --json lists\n", count - rows);
    }
    free(groups);
}
