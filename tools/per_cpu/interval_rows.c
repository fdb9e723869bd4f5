#include "per_cpu/interval_rows.h"

#include "base/number.h"
#include "base/text.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <sys/param.h>

#define SHORTEST_ROW (10 * MILLISECOND)

/* How long a row waits for a source that has not come back from a read. */
#define READ_TIMEOUT (5 * SECOND)

static int parse_interval(const char *text, int64_t *ns)
{
    double seconds;
    char *with_unit = text_new("%s%s", text, parse_double(text, &seconds) ? "s" : "");
    int status = parse_duration(with_unit, ns);
    free(with_unit);
    if (status < 0 || *ns < SHORTEST_ROW || *ns > LONGEST_INTERVAL)
        return fail(-EINVAL, "'%s' is not an interval from 10ms to 1h, such as 5, 0.5 or 250ms",
                    text);
    return 0;
}

int row_schedule_parse(char **operands, struct row_schedule *schedule)
{
    if (!operands[0])
        return 0;
    schedule->count = 0;
    if (parse_interval(operands[0], &schedule->interval_ns) < 0)
        return -EINVAL;
    if (!operands[1])
        return 0;
    if (parse_count(operands[1], &schedule->count) < 0 || schedule->count == 0)
        return fail(-EINVAL, "'%s' is not a count of 1 or more", operands[1]);
    return operands[2] ? fail(-E2BIG, "unexpected argument '%s'", operands[2]) : 0;
}

/* Some sources must be read more often than was asked. Rows are then of equal length only if their
 * period divides the interval. */
static int64_t dividing_period(const struct prony_board *board, int64_t interval_ns)
{
    const struct prony_meter *meter;
    for (size_t i = 0; (meter = prony_board_meter(board, i)); i++)
        if (meter->period_ns < interval_ns && interval_ns % meter->period_ns != 0)
            return interval_ns / (interval_ns / meter->period_ns + 1);
    return interval_ns;
}

static int open_sampler(struct interval_rows *rows, const struct machine *machine,
                        const char *const *globs)
{
    struct connection_options options = {
        .mode = OWN_SAMPLER,
        .machine = machine,
        .interval_ns = rows->interval_ns,
        .sources = {.globs = globs, .probe_idle_cpus = true},
    };
    int status = connection_open(&rows->connection, &options);
    if (status < 0)
        return status;
    options.interval_ns = dividing_period(rows->connection.board, rows->interval_ns);
    if (options.interval_ns == rows->interval_ns)
        return 0;
    interval_rows_close(rows);
    return connection_open(&rows->connection, &options);
}

int interval_rows_open(struct interval_rows *rows, const struct machine *machine,
                       const char *const *globs, int64_t interval_ns)
{
    *rows = (struct interval_rows){.interval_ns = interval_ns};
    int status;
    if ((status = open_sampler(rows, machine, globs)) < 0 ||
        (status = board_accumulator_open(&rows->frames, rows->connection.board)) < 0 ||
        (status = connection_start(&rows->connection)) < 0) {
        interval_rows_close(rows);
        return status;
    }
    rows->due_ns = monotonic_ns();
    board_accumulator_update(&rows->frames);
    for (size_t i = 0; i < rows->frames.ring_count; i++)
        rows->interval_ns = MAX(rows->interval_ns, rows->frames.rings[i].cursor->meter->period_ns);
    return 0;
}

void interval_rows_close(struct interval_rows *rows)
{
    board_accumulator_close(&rows->frames);
    connection_close(&rows->connection);
}

/* Whether each ring has a new frame, and the one nearest to the time that is due. */
static bool frames_are_in(const struct interval_rows *rows)
{
    for (size_t i = 0; i < rows->frames.ring_count; i++) {
        const struct prony_cursor *cursor = rows->frames.rings[i].cursor;
        struct prony_reading newest;
        prony_meter_read(cursor->meter, &newest);
        if (newest.sequence < cursor->next ||
            newest.time_ns < rows->due_ns - cursor->meter->period_ns / 2)
            return false;
    }
    return true;
}

void interval_rows_advance(struct interval_rows *rows)
{
    /* Rows that were missed, as when we were stopped, are not made up for. */
    int64_t missed = (monotonic_ns() - rows->due_ns) / rows->interval_ns;
    rows->due_ns += MAX(missed, 1) * rows->interval_ns;
    sleep_until(rows->due_ns);
    for (int64_t end_ns = monotonic_ns() + READ_TIMEOUT;
         !frames_are_in(rows) && monotonic_ns() < end_ns;)
        sleep_until(monotonic_ns() + MILLISECOND);

    board_accumulator_restart(&rows->frames);
    board_accumulator_update(&rows->frames);
}

const struct meter_summary *interval_rows_find(const struct interval_rows *rows, struct scope scope,
                                               const char *quantity)
{
    char name[METER_NAME_SIZE];
    meter_name(name, scope, quantity);
    return board_accumulator_find(&rows->frames, name);
}

int interval_rows_explain(const struct interval_rows *rows, struct scope scope,
                          const char *quantity, const char *what)
{
    char name[METER_NAME_SIZE];
    meter_name(name, scope, quantity);

    return fail(-ENODATA, "no %s: %s", what, connection_explain(&rows->connection, name).text);
}

struct value_text format_fixed(double value, int decimals, const char *suffix)
{
    struct value_text amount = {"-"};
    if (isfinite(value))
        text_format(amount.text, sizeof amount.text, "%.*f%s", decimals, value, suffix);
    return amount;
}

struct text_table script_table(FILE *stream, const struct table_column *columns, size_t count)
{
    return (struct text_table){stream, columns, count, .gap = 1, .is_streamed = true};
}

void print_json_row(FILE *stream, json_t *row)
{
    json_object_set_new(must(row), "time_unix_s", json_real(seconds_of(clock_ns(CLOCK_REALTIME))));
    json_dumpf(row, stream, JSON_REAL_PRECISION(13));
    fputc('\n', stream);
    json_decref(row);
}
