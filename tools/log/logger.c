#include "log/logger.h"

#include "base/sysroot.h"
#include "base/text.h"
#include "live/snapshot.h"
#include "machine/base_clock.h"
#include "output/format.h"
#include "output/notice.h"
#include "util/alloc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* A row waits SETTLING for the frames of slower sources, and then up to a TURN to be written. The
 * two together are what a crash loses. */
#define TURN     (250 * MILLISECOND)
#define SETTLING (250 * MILLISECOND)

/* For rings that have no rhythm, and for any that is about to overflow. */
#define WARY_TURN    (20 * MILLISECOND)
#define HURRIED_TURN MILLISECOND

static int describe(struct logger *logger)
{
    struct machine *machine = &logger->watch.machine;
    int status = logger->watch.sampler ? 0 : machine_open(machine);
    if (status < 0)
        return status;
    if (sysroot_is_live())
        gethostname(logger->host, sizeof logger->host - 1);
    if (logger->request.argv)
        logger->command = shell_words(logger->request.argv);

    struct recording_preamble preamble = {
        .model = machine_name(machine),
        .cpu_count = machine->cpu_count,
        .base_mhz = base_clock_mhz(machine, &machine->cpus[0]),
        .host = logger->host,
        .command = logger->command,
    };
    recording_writer_describe(logger->writer, &preamble);
    return 0;
}

/* A glob with no meter is worth a word, and a failure if there is nothing else to record. Only a
 * command may yet bring its own. */
static int check_globs(const struct logger *logger)
{
    const char *const *globs = logger->request.watch.sources.globs;
    bool has_hope = logger->merger.count > 0;
    for (; globs && *globs; globs++) {
        if (logger->request.argv && starts_with(*globs, "app.")) {
            has_hope = true;
        } else if (!watch_has_match(&logger->watch, *globs)) {
            char *reason = explain_no_match(&logger->watch, *globs);
            notice("%s", reason);
            free(reason);
        }
    }
    if (has_hope)
        return 0;
    globs = logger->request.watch.sources.globs;
    bool may_be_command = globs && *globs && !strpbrk(*globs, "*?[") && !strchr(*globs + 1, '.');
    return fail(-ENOENT, "there is nothing to record%s",
                may_be_command && !logger->request.argv ? "; a command goes after --" : "");
}

static void check_pace(const struct logger *logger)
{
    int64_t asked_ns = logger->request.watch.interval_ns;
    int64_t period_ns = merger_state(&logger->merger).shortest_period_ns;
    if (asked_ns && period_ns > asked_ns)
        notice("the fastest of these sources has a frame only every %s",
               format_amount(seconds_of(period_ns), "s").text);
}

static int prepare(struct logger *logger)
{
    struct log_request *request = &logger->request;
    /* After the fork, so that the command keeps its own ways. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    if (request->argv) {
        request->watch.sources.subject = SUBJECT_PROCESS;
        request->watch.sources.pid = logger->child.pid;
    }
    int status;
    if ((status = recording_writer_open(&request->recording, &logger->writer)) < 0 ||
        (status = watch_open(&logger->watch, &request->watch)) < 0 ||
        (status = describe(logger)) < 0)
        return status;

    logger->merger = (struct merger){
        .globs = request->watch.sources.globs,
        .beat = {.interval_ns = request->watch.interval_ns},
        .rows_left = request->rows ? request->rows : UINT64_MAX,
        .table = {.writer = logger->writer},
    };
    status = merger_follow(&logger->merger, logger->watch.board, logger->watch.apps);
    logger->had_machine = merger_state(&logger->merger).has_machine;
    if (status == 0 && (status = check_globs(logger)) == 0)
        check_pace(logger);
    return status;
}

static void stop_own_sampler(void *context)
{
    const struct logger *logger = context;
    if (logger->watch.sampler)
        sampler_stop(logger->watch.sampler);
}

int logger_open(struct logger *logger, const struct log_request *request)
{
    *logger = (struct logger){.request = *request};
    int status = request->argv ? child_prepare(&logger->child, request->argv, false)
                               : vigil_open(&logger->vigil, 0);
    if (status < 0)
        return status;
    if ((status = prepare(logger)) < 0) {
        if (request->argv)
            child_abandon(&logger->child);
        recording_writer_close(logger->writer);
        logger_close(logger);
    } else if (request->argv) {
        logger->child.before_reaping = stop_own_sampler;
        logger->child.context = logger;
        child_release(&logger->child);
        logger->child_runs = true;
    }
    return status;
}

static int follow_writers(struct logger *logger)
{
    int status = watch_refresh(&logger->watch);
    if (status <= 0 ||
        (status = merger_follow(&logger->merger, logger->watch.board, logger->watch.apps)) < 0)
        return status;
    bool has_machine = merger_state(&logger->merger).has_machine;
    if (has_machine != logger->had_machine)
        notice("%s", has_machine ? "the daemon is back"
                                 : "the daemon has stopped; waiting for it to return");
    logger->had_machine = has_machine;
    return 0;
}

static void tell_of_losses(struct logger *logger)
{
    struct merger *merger = &logger->merger;
    if (merger->lost_frames > 0)
        notice("lost %" PRIu64 " frames, overwritten before they could be read",
               merger->lost_frames);
    if (merger->left_out_meters > 0)
        notice("left out %zu new meters: only with -o FILE can the columns change",
               merger->left_out_meters);
    merger->lost_frames = merger->left_out_meters = 0;
}

/* True if it is time to stop. */
static bool wait_until(struct logger *logger, int64_t deadline_ns)
{
    if (!logger->request.argv)
        return vigil_wait(&logger->vigil, deadline_ns);
    logger->child_runs = !child_wait(&logger->child, deadline_ns);
    return !logger->child_runs;
}

static int64_t next_pause(struct logger *logger, int64_t now_ns)
{
    struct merger_state state = merger_state(&logger->merger);
    if (state.is_crowded)
        logger->hurry_until_ns = now_ns + SECOND;
    if (now_ns < logger->hurry_until_ns)
        return HURRIED_TURN;
    /* A command's own section may come and go within a turn. */
    bool awaits_app = logger->request.argv && logger->merger.count == 0;
    return state.has_irregular || awaits_app ? WARY_TURN : TURN;
}

static int take_turns(struct logger *logger)
{
    int status = 0;
    int64_t pause_ns = 0, now_ns = monotonic_ns(), flushed_ns = now_ns;
    int64_t end_ns = logger->request.duration_ns ? now_ns + logger->request.duration_ns : INT64_MAX;
    while (status == 0 && logger->merger.rows_left > 0 && now_ns < end_ns &&
           !wait_until(logger, now_ns + pause_ns < end_ns ? now_ns + pause_ns : end_ns)) {
        now_ns = monotonic_ns();
        bool ends_turn = now_ns - flushed_ns >= TURN;
        if ((ends_turn || logger->merger.count == 0) && (status = follow_writers(logger)) < 0)
            break;
        pause_ns = next_pause(logger, now_ns);
        status = merger_write(&logger->merger, now_ns - (pause_ns == HURRIED_TURN ? 0 : SETTLING));
        if (status == 0 && ends_turn) {
            flushed_ns = now_ns;
            tell_of_losses(logger);
            status = recording_writer_flush(logger->writer);
        }
    }
    return status;
}

/* The last row must be from after the command's end, or its totals would fall short. */
static int take_last_frames(struct logger *logger)
{
    int64_t period_ns = merger_state(&logger->merger).shortest_period_ns;
    stop_own_sampler(logger);
    if (!logger->watch.sampler && logger->request.argv && period_ns <= SECOND)
        sleep_until(logger->child.end_ns + period_ns + period_ns / 4);
    int status = follow_writers(logger);
    return status < 0 ? status : merger_finish(&logger->merger);
}

int logger_record(struct logger *logger)
{
    int status = take_turns(logger);
    bool ran = !logger->child.exec_error; /* or else the file is left as it was */
    if (status == 0 && ran && logger->merger.rows_left > 0)
        status = take_last_frames(logger);
    tell_of_losses(logger);
    if (status == 0 && ran && !logger->merger.last_row_ns)
        notice("no frame came, so nothing was recorded");
    int closed = recording_writer_close(logger->writer);
    return status < 0 ? status : closed;
}

void logger_close(struct logger *logger)
{
    merger_close(&logger->merger);
    watch_close(&logger->watch);
    free(logger->command);
    while (logger->child_runs)
        wait_until(logger, monotonic_ns() + LONGEST_INTERVAL);
    if (!logger->request.argv)
        vigil_close(&logger->vigil);
}
