#include "stat/job_rank.h"

#include "base/clock.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "util/alloc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define ADVICE "give each job a directory of its own"

/* The memory probe is left out, because every rank of a node would run its own. */
static const char *const rank_meters[] = {
    "cmd.*",         "cgroup.*",       "gpu*.energy_j",           "package*.*_j",
    "system.*_j",    "system.temp_c",  "system.*throttles",       "system.clock_mhz",
    "system.busy_s", "system.steal_s", "system.memory_stall_pct", NULL,
};

/* Every rank reads every CPU, and there may be one rank per CPU. The interval grows with the node
 * so that each CPU is interrupted about 40 times a second. */
static int64_t sampling_interval(void)
{
    double interval_ns = (double)sysconf(_SC_NPROCESSORS_ONLN) * 25 * MILLISECOND;
    return (int64_t)fmin(fmax(interval_ns, 100 * MILLISECOND), 4 * SECOND);
}

static int identify_node(struct rank *rank)
{
    struct slurm_placement placement = launch_placement(&rank->launch);
    rank->node_list = must(strdup(placement.nodes ? placement.nodes : ""));
    if (sysroot_text(rank->boot_id, sizeof rank->boot_id, "/proc/sys/kernel/random/boot_id") < 0)
        *rank->boot_id = '\0';

    /* A captured machine has no host name, so its directory stands for one. */
    if (!sysroot_is_live()) {
        if (sysroot_text(rank->node, sizeof rank->node, "/proc/sys/kernel/hostname") < 0)
            text_copy(rank->node, sizeof rank->node,
                      placement.node ? placement.node : sysroot_directory());
    } else if (placement.node) {
        text_copy(rank->node, sizeof rank->node, placement.node);
    } else if (gethostname(rank->node, sizeof rank->node - 1) < 0) {
        return fail_errno("cannot tell which node this is");
    }
    return 0;
}

static int make_directories(const char *directory)
{
    char *path = text_new("%s/", directory);
    int status = 0;
    for (char *slash = path; status == 0 && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (access(path, F_OK) < 0 && mkdir(path, 0777) < 0 && errno != EEXIST)
            status = fail_errno("cannot make the directory %s", path);
        *slash = '/';
    }
    free(path);
    return status;
}

/* Most ranks of a second job find that their file exists. This check also stops the extra ranks of
 * a larger job. */
static int check_first_rank(const char *directory, const struct launch *ours)
{
    struct rank first;
    char *path = text_new("%s/" RANK_FILE_FORMAT, directory, (size_t)0);
    int status = 0;
    if (rank_load(path, &first) == 0 && !same_job(&first.launch, ours)) {
        char *title = job_title(&first.launch);
        status = fail(-EEXIST, "%s already holds %s; " ADVICE, directory, title);
        free(title);
    }
    rank_free(&first);
    free(path);
    return status;
}

/* O_EXCL is atomic even on network file systems, where locks may not work. */
static int create_exclusively(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return errno == EEXIST ? fail(-EEXIST, "%s already exists from another run; " ADVICE, path)
                               : fail_errno("cannot write %s", path);
    close(fd);
    return 0;
}

/* Starts the series again if a better meter has come to have a value. */
static void record_energy(const struct board_accumulator *frames, void *context)
{
    struct job_rank *job_rank = context;
    struct energy_series *series = &job_rank->rank.series;
    enum energy_kind kind = energy_kind_in_frames(frames);
    const char *name = energy_meters[kind].energy;
    const struct meter_summary *energy = board_accumulator_find(frames, name);
    if (!isnan(summary_value(energy)) &&
        (!job_rank->cursor || kind != job_rank->rank.energy_kind)) {
        prony_cursor_close(job_rank->cursor);
        if (prony_cursor_open(prony_board_find(frames->board, name), &job_rank->cursor) < 0)
            out_of_memory();
        cursor_rewind(job_rank->cursor);
        job_rank->rank.energy_kind = kind;
        energy_series_free(series);
        energy_series_add(
            series, (struct energy_point){seconds_of((int64_t)energy->first.denominator),
                                          word_value(energy->record, energy->first.numerator)});
    }

    struct prony_reading frame;
    while (job_rank->cursor && prony_cursor_next(job_rank->cursor, &frame) > 0)
        if (!isnan(frame.value) && seconds_of(frame.time_ns) > series->points[0].time_s)
            energy_series_add(series,
                              (struct energy_point){seconds_of(frame.time_ns), frame.value});
}

int job_rank_open(struct job_rank *job_rank, const char *directory, struct run_request *request)
{
    *job_rank = (struct job_rank){.rank.command = shell_words(request->subject.argv)};
    struct rank *rank = &job_rank->rank;
    int status;
    if ((status = launch_read(&rank->launch)) < 0 || (status = identify_node(rank)) < 0 ||
        (status = make_directories(directory)) < 0 ||
        (status = check_first_rank(directory, &rank->launch)) < 0)
        return status;

    request->skip_neighbour_probe = true;
    request->interval_ns = sampling_interval();
    request->sources.globs = rank_meters;
    request->observe = record_energy;
    request->context = job_rank;
    job_rank->path = text_new("%s/" RANK_FILE_FORMAT, directory, rank->launch.rank);
    if ((status = create_exclusively(job_rank->path)) == 0 &&
        (status = rank_save(job_rank->path, rank, NULL)) < 0)
        unlink(job_rank->path); /* so that a retry does not find it there */
    return status;
}

int job_rank_save(struct job_rank *job_rank, struct run_report *report)
{
    job_rank->rank.end_s = seconds_of(monotonic_ns());
    job_rank->rank.throttled = report->warnings[DISTURBED_HEAT] != NULL;
    run_report_warn(report, DISTURBED_OTHERS, NULL); /* they are the job's own ranks */
    return rank_save(job_rank->path, &job_rank->rank, report);
}

void job_rank_close(struct job_rank *job_rank)
{
    prony_cursor_close(job_rank->cursor);
    rank_free(&job_rank->rank);
    free(job_rank->path);
}
