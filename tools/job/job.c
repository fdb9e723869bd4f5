#include "job/job.h"

#include "base/number.h"
#include "base/text.h"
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

static int check_belongs(const char *path, size_t number, const struct rank *rank,
                         const struct rank *first)
{
    if (rank->launch.rank != number)
        return fail(-EBADMSG, "%s: \"rank\" is %zu, unlike the file's name", path,
                    rank->launch.rank);
    if (same_job(&rank->launch, &first->launch))
        return 0;
    char *one = job_title(&rank->launch), *other = job_title(&first->launch);
    error_set("two jobs are mixed: %s is from %s, but " RANK_FILE_FORMAT " is from %s", path, one,
              first->launch.rank, other);
    free(one);
    free(other);
    return -EBADMSG;
}

static int load_rank(const char *directory, size_t number, struct job *job)
{
    char *path = text_new("%s/" RANK_FILE_FORMAT, directory, number);
    struct rank *rank = PUSH(job->ranks, job->rank_count);
    int status = rank_load(path, rank);
    if (status == 0)
        status = check_belongs(path, number, rank, job->ranks);
    if (status == -ENODATA) {
        job->rank_count--;
        status = 0;
    }
    if (number >= job->size && number < MAX_RANKS)
        job->size = number + 1;
    free(path);
    return status;
}

static int load_ranks(const char *directory, struct job *job)
{
    DIR *listing = opendir(directory);
    if (!listing)
        return fail_errno("cannot read %s", directory);
    int status = 0;
    uint64_t number;
    for (const struct dirent *entry; status == 0 && (entry = readdir(listing));)
        if (is_rank_file(entry->d_name, &number))
            status = load_rank(directory, number, job);
    closedir(listing);
    if (status == 0 && job->rank_count == 0)
        return fail(-ENOENT, "%s holds no job; record one with 'prony stat --job'", directory);
    return status;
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
    const struct rank **by_number = must(calloc(job->size + 1, sizeof *by_number));
    for (size_t i = 0; i < job->rank_count; i++)
        by_number[job->ranks[i].launch.rank] = &job->ranks[i];

    for (size_t number = 0; number < job->size; number++) {
        const struct rank *rank = by_number[number];
        if (!rank)
            *PUSH(job->without_file.numbers, job->without_file.count) = number;
        if (!rank || !rank->finished)
            *PUSH(job->missing.numbers, job->missing.count) = number;
        else if (rank->exit_code != 0)
            *PUSH(job->failed.numbers, job->failed.count) = number;
    }
    free(by_number);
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

int job_load(const char *directory, struct job *job)
{
    *job = (struct job){.absent = must(json_array()), .warnings = must(json_array())};
    int status = load_ranks(directory, job);
    if (status < 0)
        return status;
    group_by_node(job);
    classify_ranks(job);
    find_absent_nodes(job);
    job_aggregate(job);
    job_find_stragglers(job);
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
    free(job->failed.numbers);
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
