#include "job/job.h"

#include "base/number.h"
#include "base/text.h"
#include "region/report_json.h"
#include "util/alloc.h"

#include <dirent.h>
#include <stdlib.h>

enum { MAX_RANGES_SHOWN = 16 };

static bool is_rank_file(const char *name, uint64_t *number)
{
    const char *digits = strpbrk(name, "0123456789");
    char expected[64];
    return scan_u64(&digits, number) &&
           text_format(expected, sizeof expected, RANK_FILE_FORMAT, (size_t)*number) &&
           strcmp(name, expected) == 0;
}

static int check_same_job(const char *path, const struct rank *rank, const struct rank *first)
{
    if (same_job(&rank->launch, &first->launch))
        return 0;
    char *one = job_title(&rank->launch), *other = job_title(&first->launch);
    error_set("two jobs are mixed: %s is from %s, but " RANK_FILE_FORMAT " is from %s", path, one,
              first->launch.rank, other);
    free(one);
    free(other);
    return -EBADMSG;
}

static void load_regions(const char *path, struct rank *rank, struct job *job)
{
    struct region_report report;
    if (region_report_from_json(rank->regions, &report) == 0)
        job_regions_add(&job->regions, rank->launch.rank, &report);
    else
        json_append_printf(job->warnings, "%s: %s; its regions are left out", path, error_text());
    job->regions.unreported_ranks += json_object_get(rank->regions, "unreported_processes") != NULL;
    region_report_free(&report);
    json_decref(rank->regions);
    rank->regions = NULL;
}

/* A file that cannot be used costs only its own rank. Fails if it belongs to another job. */
static int load_rank(const char *path, size_t number, struct job *job)
{
    struct rank *rank = PUSH(job->ranks, job->rank_count);
    int status = rank_load(path, rank);
    if (status == 0 && rank->launch.rank != number)
        status =
            fail(-EBADMSG, "%s: \"rank\" is %zu, unlike the file's name", path, rank->launch.rank);
    if (status == 0) {
        load_regions(path, rank, job);
        return check_same_job(path, rank, job->ranks);
    }
    if (status != -ENODATA) {
        *PUSH(job->damaged.numbers, job->damaged.count) = number;
        json_append_printf(job->warnings, "%s", error_text());
    }
    rank_free(rank);
    job->rank_count--;
    return 0;
}

static int compare_numbers(const void *a, const void *b)
{
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    return (left > right) - (left < right);
}

static int list_files(const char *directory, struct rank_list *files)
{
    DIR *listing = opendir(directory);
    if (!listing)
        return fail_errno("cannot read %s", directory);
    uint64_t number;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (is_rank_file(entry->d_name, &number) && number < MAX_RANKS)
            *PUSH(files->numbers, files->count) = number;
    closedir(listing);
    if (files->count > 0)
        qsort(files->numbers, files->count, sizeof *files->numbers, compare_numbers);
    return 0;
}

static int load_ranks(const char *directory, struct job *job)
{
    struct rank_list files = {0};
    int status = list_files(directory, &files);
    for (size_t i = 0; status == 0 && i < files.count; i++) {
        char *path = text_new("%s/" RANK_FILE_FORMAT, directory, files.numbers[i]);
        status = load_rank(path, files.numbers[i], job);
        job->size = files.numbers[i] + 1;
        free(path);
    }
    free(files.numbers);
    if (status < 0 || job->rank_count > 0)
        return status;
    if (job->damaged.count > 0)
        return fail(-EBADMSG, "%s", json_string_value(json_array_get(job->warnings, 0)));
    return fail(-ENOENT, "%s holds no job; record one with 'prony stat --job'", directory);
}

/* Machines with the same host name have separate clocks and counters, so the boot ID is compared
 * too. */
static int compare_nodes(const struct rank *left, const struct rank *right)
{
    int order = strverscmp(left->node, right->node);
    return order ? order : strcmp(left->boot_id, right->boot_id);
}

static int compare_ranks(const void *a, const void *b)
{
    const struct rank *left = a, *right = b;
    int order = compare_nodes(left, right);
    return order ? order : (int)left->launch.rank - (int)right->launch.rank;
}

static void group_by_node(struct job *job)
{
    qsort(job->ranks, job->rank_count, sizeof *job->ranks, compare_ranks);
    struct job_node *node = NULL;
    for (const struct rank *rank = job->ranks; rank < job->ranks + job->rank_count; rank++) {
        if (!node || compare_nodes(node->ranks, rank) != 0) {
            node = PUSH(job->nodes, job->node_count);
            *node = (struct job_node){.name = rank->node, .ranks = rank};
        }
        node->rank_count++;
        node->finished_count += rank->finished;
    }
}

static void classify_ranks(struct job *job)
{
    if (job->ranks[0].launch.ranks)
        job->size = job->ranks[0].launch.ranks;
    job->entries = must(calloc(job->size + 1, sizeof *job->entries));
    for (size_t i = 0; i < job->rank_count; i++)
        job->entries[job->ranks[i].launch.rank].rank = &job->ranks[i];
    while (job->damaged.count > 0 && job->damaged.numbers[job->damaged.count - 1] >= job->size)
        job->damaged.count--;
    for (size_t i = 0; i < job->damaged.count; i++)
        job->entries[job->damaged.numbers[i]].is_damaged = true;

    for (size_t number = 0; number < job->size; number++) {
        const struct rank *rank = job->entries[number].rank;
        if (!rank && !job->entries[number].is_damaged)
            *PUSH(job->without_file.numbers, job->without_file.count) = number;
        if (!rank || !rank->finished)
            *PUSH(job->missing.numbers, job->missing.count) = number;
        else if (rank->exit_code != 0)
            *PUSH(job->failed.numbers, job->failed.count) = number;
    }
}

static void find_absent_nodes(struct job *job)
{
    json_t *expected = host_list_expand(job->ranks[0].node_list, job->size);
    /* If a node is not in the list, the list uses other names and cannot be trusted. */
    bool listed = job->without_file.count > 0;
    for (size_t i = 0; listed && i < job->node_count; i++)
        listed = json_object_del(expected, job->nodes[i].name) == 0;
    for (void *entry = json_object_iter(expected); listed && entry;
         entry = json_object_iter_next(expected, entry))
        json_array_append_new(job->absent, json_text(json_object_iter_key(entry)));
    json_decref(expected);
}

int job_load(const char *directory, const char *const *waits, struct job *job)
{
    *job = (struct job){.absent = must(json_array()), .warnings = must(json_array())};
    region_merge_init(&job->regions.merge);
    int status = load_ranks(directory, job);
    if (status < 0)
        return status;
    group_by_node(job);
    classify_ranks(job);
    find_absent_nodes(job);
    job_aggregate(job);
    job_find_stragglers(job);
    job_find_laggards(job, waits);
    return 0;
}

void job_free(struct job *job)
{
    for (size_t i = 0; i < job->rank_count; i++)
        rank_free(&job->ranks[i]);
    for (size_t i = 0; i < job->node_count; i++) {
        figures_free(&job->nodes[i].figures);
        for (enum node_problem problem = 0; problem < PROBLEM_COUNT; problem++)
            free(job->nodes[i].problems[problem]);
    }
    free(job->ranks);
    free(job->nodes);
    free(job->missing.numbers);
    free(job->without_file.numbers);
    free(job->damaged.numbers);
    free(job->failed.numbers);
    free(job->entries);
    free(job->slow_ranks.items);
    free(job->slow_threads.items);
    job_regions_free(&job->regions);
    figures_free(&job->figures);
    json_decref(job->absent);
    json_decref(job->warnings);
}

char *rank_list_text(const struct rank_list *list)
{
    char *text;
    size_t size, next = 0;
    FILE *stream = must(open_memstream(&text, &size));
    fputs(list->count == 1 ? "rank " : "ranks ", stream);
    for (int ranges = 0; next < list->count && ranges < MAX_RANGES_SHOWN; ranges++) {
        size_t first = next++;
        while (next < list->count && list->numbers[next] == list->numbers[next - 1] + 1)
            next++;
        fprintf(stream, "%s%zu", first ? ", " : "", list->numbers[first]);
        if (next - first > 1)
            fprintf(stream, "-%zu", list->numbers[next - 1]);
    }
    if (next < list->count)
        fprintf(stream, " and %zu more", list->count - next);
    fclose(stream);
    return text;
}
