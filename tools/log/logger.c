#include "log/logger.h"

#include "base/sysroot.h"
#include "base/text.h"
#include "live/connect.h"
#include "machine/base_clock.h"
#include "output/format.h"
#include "output/notice.h"
#include "util/alloc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* A row waits ROW_DELAY for the frames of slower sources, and then up to WRITE_PERIOD to be
 * written. The two together are what a crash loses. */
#define WRITE_PERIOD (250 * MILLISECOND)
#define ROW_DELAY    (250 * MILLISECOND)

/* For aperiodic rings, and for any that is about to overflow. */
#define APERIODIC_POLL (20 * MILLISECOND)
#define URGENT_POLL    MILLISECOND

/* A busy machine may hold a daemon up for a moment. */
#define SILENCE_GRACE SECOND

static int describe(struct logger *logger)
{
    int status = connection_open_machine(&logger->connection);
    if (status < 0)
        return status;
    const struct machine *machine = logger->connection.machine;
    if (sysroot_is_live())
        gethostname(logger->host, sizeof logger->host - 1);
    logger->command = subject_describe(&logger->request.subject);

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

/* A glob with no meter is a warning, or an error if there is nothing else to record. A command may
 * still publish app.* meters later. */
static int check_globs(const struct logger *logger)
{
    const char *const *globs = logger->request.connection.sources.globs;
    bool may_have_meters = logger->merger.count > 0;
    for (; globs && *globs; globs++) {
        if (logger->request.subject.argv && starts_with(*globs, "app.")) {
            may_have_meters = true;
        } else if (!connection_has_match(&logger->connection, *globs)) {
            notice("%s", connection_explain_glob(&logger->connection, *globs).text);
        }
    }
    if (may_have_meters)
        return 0;
    globs = logger->request.connection.sources.globs;
    bool may_be_command = globs && *globs && !strpbrk(*globs, "*?[") && !strchr(*globs + 1, '.');
    return fail(-ENOENT, "there is nothing to record%s",
                may_be_command && !logger->request.subject.argv ? "; a command goes after --" : "");
}

static void check_period(const struct logger *logger)
{
    int64_t asked_ns = logger->request.connection.interval_ns;
    int64_t period_ns = merger_state(&logger->merger).shortest_period_ns;
    if (asked_ns && period_ns > asked_ns)
        notice("the fastest of these sources has a frame only every %s",
               format_value(seconds_of(period_ns), "s").text);
}

/* A daemon that is suspended or hung still holds its section, but adds no frames. */
static bool is_publishing(const struct logger *logger)
{
    const struct connection *connection = &logger->connection;
    if (!merger_state(&logger->merger).has_machine)
        return false;
    const struct prony_meter *meter;
    for (size_t at = 0; !connection->sampler && (meter = connection_next_meter(connection, &at));) {
        struct prony_reading newest;
        prony_meter_read(meter, &newest);
        if (meter->record.scope != SCOPE_APP &&
            !meter_staleness(meter, newest.time_ns + SILENCE_GRACE))
            return true;
    }
    return connection->sampler != NULL;
}

static int prepare(struct logger *logger)
{
    struct log_request *request = &logger->request;
    /* After the fork, so that the command does not inherit these dispositions. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    subject_set_sources(&logger->subject, &request->connection.sources);
    request->connection.sources.follow_command = true;
    if (request->subject.pid || request->subject.cgroup) /* a daemon has no cmd.* meters */
        request->connection.mode = OWN_SAMPLER;

    int status;
    if ((status = recording_writer_open(&request->recording, &logger->writer)) < 0 ||
        (status = connect_and_report(&logger->connection, &request->connection)) < 0 ||
        (status = describe(logger)) < 0)
        return status;

    logger->merger = (struct merger){
        .globs = request->connection.sources.globs,
        .grid = {.interval_ns = request->connection.interval_ns},
        .rows_left = request->rows ? request->rows : UINT64_MAX,
        .table = {.writer = logger->writer},
    };
    status = merger_follow(&logger->merger, &logger->connection);
    logger->daemon_was_publishing = is_publishing(logger);
    if (status == 0 && (status = check_globs(logger)) == 0)
        check_period(logger);
    return status;
}

int logger_open(struct logger *logger, const struct log_request *request)
{
    *logger = (struct logger){.request = *request, .regions.fd = -1};
    if (request->subject.argv)
        logger->regions = region_listener_open();
    int status = subject_open(&logger->subject, &request->subject);
    if (status == 0 && (status = prepare(logger)) == 0) {
        subject_start(&logger->subject);
        return 0;
    }
    if (logger->writer)
        recording_writer_close(logger->writer);
    logger_close(logger);
    return status;
}

static int follow_writers(struct logger *logger)
{
    int status = connection_refresh(&logger->connection);
    if (status < 0 ||
        (status > 0 && (status = merger_follow(&logger->merger, &logger->connection)) < 0))
        return status;

    bool publishes = is_publishing(logger);
    if (publishes != logger->daemon_was_publishing)
        notice("%s", publishes ? "the daemon is back"
                               : "the daemon has stopped; waiting for it to return");
    logger->daemon_was_publishing = publishes;
    return 0;
}

static void report_losses(struct logger *logger)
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

static int64_t next_pause(struct logger *logger, int64_t now_ns)
{
    struct merger_state state = merger_state(&logger->merger);
    if (state.is_backlogged)
        logger->urgent_until_ns = now_ns + SECOND;
    if (now_ns < logger->urgent_until_ns)
        return URGENT_POLL;
    /* A command's own section may be created and removed within one WRITE_PERIOD. */
    bool awaits_app = logger->request.subject.argv && logger->merger.count == 0;
    return state.has_aperiodic || awaits_app ? APERIODIC_POLL : WRITE_PERIOD;
}

static int record_loop(struct logger *logger)
{
    int status = 0;
    int64_t pause_ns = 0, now_ns = monotonic_ns(), flushed_ns = now_ns;
    while (status == 0 && logger->merger.rows_left > 0 &&
           !subject_wait(&logger->subject, now_ns + pause_ns)) {
        now_ns = monotonic_ns();
        bool is_write_due = now_ns - flushed_ns >= WRITE_PERIOD;
        if ((is_write_due || logger->merger.count == 0) && (status = follow_writers(logger)) < 0)
            break;
        pause_ns = next_pause(logger, now_ns);
        status = merger_write(&logger->merger, now_ns - (pause_ns == URGENT_POLL ? 0 : ROW_DELAY));
        if (status == 0 && is_write_due) {
            flushed_ns = now_ns;
            report_losses(logger);
            if ((status = region_listener_record(&logger->regions, logger->writer)) == 0)
                status = recording_writer_flush(logger->writer);
        }
    }
    return status;
}

/* The last row must be from after the command's end, or its totals would fall short. */
static int take_last_frames(struct logger *logger)
{
    int64_t period_ns = merger_state(&logger->merger).shortest_period_ns;
    connection_stop(&logger->connection);
    if (!logger->connection.sampler && logger->request.subject.argv && period_ns <= SECOND)
        sleep_until(logger->subject.end_ns + period_ns + period_ns / 4);
    int status = follow_writers(logger);
    return status < 0 ? status : merger_finish(&logger->merger);
}

int logger_record(struct logger *logger)
{
    int status = record_loop(logger);
    bool ran = !logger->subject.ending.exec_error; /* or else the file is left as it was */
    if (status == 0 && ran && logger->merger.rows_left > 0)
        status = take_last_frames(logger);
    if (status == 0)
        status = region_listener_record(&logger->regions, logger->writer);
    report_losses(logger);
    if (status == 0 && ran && !logger->merger.last_row_ns)
        notice("no frame came, so nothing was recorded");
    json_t *warnings = must(json_array());
    if (connection_has_match(&logger->connection, "cmd.*"))
        subject_add_warnings(&logger->subject, logger->connection.machine, warnings);
    for (size_t i = 0; i < json_array_size(warnings); i++)
        notice("%s", json_string_value(json_array_get(warnings, i)));
    json_decref(warnings);

    int closed = recording_writer_close(logger->writer);
    return status < 0 ? status : closed;
}

void logger_close(struct logger *logger)
{
    merger_close(&logger->merger);
    region_listener_close(&logger->regions);
    connection_close(&logger->connection);
    free(logger->command);
    subject_close(&logger->subject);
}
