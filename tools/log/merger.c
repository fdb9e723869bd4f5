#include "log/merger.h"

#include "base/clock.h"
#include "base/text.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <sys/param.h>

#define END_OF_TIME (INT64_MAX / 2)

struct merge_input {
    struct frame_stream stream;
    struct column_link *links, *next_links; /* in use; and as of the latest refresh */
    size_t link_count, next_link_count;
    bool is_new; /* its links are not bound yet */
};

static bool is_of_machine(const struct frame_stream *stream)
{
    return stream->records->scope != SCOPE_APP;
}

/* The next meter that matches the globs and has a running writer; NULL past the last. */
static const struct prony_meter *
next_selected(const struct merger *merger, const struct connection *connection, size_t *position)
{
    const struct prony_meter *meter;
    while ((meter = connection_next_meter(connection, position)))
        if (!meter_staleness(meter, 0) && matches_globs(merger->globs, meter->record.name))
            break;
    return meter;
}

/* The newest frame of the fastest ring, so that the first row is there at once. */
static int64_t choose_start(const struct merger *merger, const struct connection *connection)
{
    const struct prony_meter *meter, *fastest = NULL;
    for (size_t at = 0; (meter = next_selected(merger, connection, &at));)
        if (meter->period_ns > 0 && (!fastest || meter->period_ns < fastest->period_ns))
            fastest = meter;
    if (!fastest)
        return monotonic_ns();
    bool is_ours = fastest->section->fd < 0;
    int64_t time_ns = ring_time_of(&fastest->ring, is_ours ? 1 : ring_newest(&fastest->ring));
    return time_ns && !meter_staleness(fastest, time_ns) ? time_ns : monotonic_ns();
}

static int add_link(struct merger *merger, const struct prony_meter *meter)
{
    struct merge_input *input = merger->inputs, *end = input + merger->count;
    while (input < end &&
           (stream_is_retired(&input->stream) || !stream_covers(&input->stream, meter)))
        input++;
    if (input == end) {
        struct frame_stream stream;
        int64_t start_ns = merger->last_row_ns ? merger->last_row_ns : merger->grid.origin_ns;
        int status = stream_open(&stream, meter, merger->grid, start_ns);
        if (status < 0)
            return status;
        input = PUSH(merger->inputs, merger->count);
        input->stream = stream;
    }
    PUSH(input->next_links, input->next_link_count)->from = meter->column;
    return 0;
}

static void update_links(struct merge_input *input)
{
    if (input->next_link_count == 0) {
        stream_retire(&input->stream);
    } else if (input->next_link_count != input->link_count) {
        struct column_link *old = input->links;
        input->links = input->next_links;
        input->link_count = input->next_link_count;
        input->is_new = true;
        input->next_links = old;
    }
    free(input->next_links);
    input->next_links = NULL;
    input->next_link_count = 0;
}

int merger_follow(struct merger *merger, const struct connection *connection)
{
    if (!merger->grid.origin_ns)
        merger->grid.origin_ns = choose_start(merger, connection);

    int status = 0;
    const struct prony_meter *meter;
    for (size_t at = 0; status == 0 && (meter = next_selected(merger, connection, &at));)
        status = add_link(merger, meter);
    for (size_t i = 0; i < merger->count; i++)
        update_links(&merger->inputs[i]);
    return status;
}

/* Not before a new writer's first frame is due: until then its predecessor's frames need the
 * columns. The inputs are in order of age, so the newest writer of a meter gets it. */
static void bind_inputs(struct merger *merger)
{
    for (size_t i = 0; i < merger->count; i++) {
        struct merge_input *input = &merger->inputs[i];
        if (stream_is_exhausted(&input->stream))
            continue;
        size_t left_out =
            log_table_bind(&merger->table, &input->stream, input->links, input->link_count);
        if (input->is_new) {
            merger->left_out_meters += left_out;
            merger->has_gap |= is_of_machine(&input->stream);
        }
        input->is_new = false;
    }
    log_table_rebuild(&merger->table);
}

/* How far apart two rings' frames may be and yet share a row, which has the faster one's time. */
static int64_t tolerance(const struct frame_stream *a, const struct frame_stream *b)
{
    int64_t faster_ns = MIN(a->output_period_ns, b->output_period_ns);
    int64_t slower_ns = MAX(a->output_period_ns, b->output_period_ns);
    return faster_ns == 0 ? slower_ns / 100 : MIN(slower_ns / 10, faster_ns / 2);
}

/* Closing frames have a row of their own, so that the last row holds every total. */
static bool shares_row(const struct frame_stream *first, const struct frame_stream *other)
{
    if (!other->head)
        return false;
    return stream_is_closing(other) ? stream_is_closing(first)
                                    : other->head_ns - first->head_ns <= tolerance(first, other);
}

/* A probe's value has no exact time, so it waits for another ring's row if one comes soon. */
static bool can_wait(const struct frame_stream *stream)
{
    return is_of_machine(stream) && stream->records->quality == PRONY_PROBED;
}

static int64_t due_time(const struct frame_stream *stream)
{
    if (stream_is_closing(stream))
        return END_OF_TIME;
    return stream->head_ns + (can_wait(stream) ? stream->period_ns : 0);
}

static const struct frame_stream *earliest_head(struct merger *merger, int64_t complete_ns)
{
    const struct frame_stream *earliest = NULL;
    for (size_t i = 0; i < merger->count; i++) {
        struct frame_stream *stream = &merger->inputs[i].stream;
        if (stream_peek(stream, complete_ns) &&
            (!earliest || due_time(stream) < due_time(earliest)))
            earliest = stream;
        merger->has_gap |= stream->lost > 0;
        merger->lost_frames += stream->lost;
        stream->lost = 0;
    }
    return earliest;
}

static int write_row(struct merger *merger, int64_t time_ns)
{
    /* A late frame goes just after the last row, so that times always increase. */
    merger->last_row_ns = MAX(time_ns, merger->last_row_ns + 1);
    merger->rows_left--;
    return log_table_write(&merger->table, merger->last_row_ns);
}

static bool is_faster(const struct frame_stream *a, const struct frame_stream *b)
{
    return a->output_period_ns != b->output_period_ns ? a->output_period_ns < b->output_period_ns
                                                      : a->period_ns < b->period_ns;
}

static int merge_row(struct merger *merger, const struct frame_stream *first)
{
    const struct frame_stream *fastest = first;
    bool has_new = false;
    for (size_t i = 0; i < merger->count; i++) {
        const struct merge_input *input = &merger->inputs[i];
        if (shares_row(first, &input->stream)) {
            has_new |= input->is_new;
            if (is_faster(&input->stream, fastest) && !can_wait(&input->stream))
                fastest = &input->stream;
        }
    }
    if (has_new)
        bind_inputs(merger);

    bool marks_gap = merger->has_gap && merger->last_row_ns;
    merger->has_gap = false;
    if (marks_gap) /* with an empty row, so that no chart draws a line across it */
        return write_row(merger, merger->last_row_ns + (first->head_ns - merger->last_row_ns) / 2);

    bool has_cells = false;
    for (size_t i = 0; i < merger->count; i++) {
        struct merge_input *input = &merger->inputs[i];
        if (shares_row(first, &input->stream)) {
            has_cells |=
                log_table_fill(&merger->table, &input->stream, input->links, input->link_count);
            input->stream.head = NULL;
        }
    }
    return has_cells ? write_row(merger, fastest->exact_ns) : 0;
}

static void close_input(struct merge_input *input)
{
    stream_close(&input->stream);
    free(input->links);
}

static void drop_exhausted_inputs(struct merger *merger)
{
    size_t kept = 0;
    for (size_t i = 0; i < merger->count; i++) {
        if (stream_is_exhausted(&merger->inputs[i].stream))
            close_input(&merger->inputs[i]);
        else
            merger->inputs[kept++] = merger->inputs[i];
    }
    merger->count = kept;
}

int merger_write(struct merger *merger, int64_t complete_ns)
{
    int status = 0;
    while (status == 0 && merger->rows_left > 0) {
        const struct frame_stream *first = earliest_head(merger, complete_ns);
        if (!first || due_time(first) > complete_ns)
            break;
        status = merge_row(merger, first);
    }
    drop_exhausted_inputs(merger);
    return status;
}

int merger_finish(struct merger *merger)
{
    for (size_t i = 0; i < merger->count; i++)
        stream_retire(&merger->inputs[i].stream);
    return merger_write(merger, END_OF_TIME);
}

void merger_close(struct merger *merger)
{
    for (size_t i = 0; i < merger->count; i++)
        close_input(&merger->inputs[i]);
    free(merger->inputs);
    log_table_close(&merger->table);
}

struct merger_state merger_state(const struct merger *merger)
{
    struct merger_state state = {0};
    for (size_t i = 0; i < merger->count; i++) {
        const struct frame_stream *stream = &merger->inputs[i].stream;
        if (stream_is_retired(stream))
            continue;
        if (is_of_machine(stream) &&
            (!state.has_machine || stream->period_ns < state.shortest_period_ns))
            state.shortest_period_ns = stream->period_ns;
        state.has_machine |= is_of_machine(stream);
        state.has_aperiodic |= stream->period_ns == 0;
        state.is_backlogged |= stream_is_backlogged(stream);
    }
    return state;
}
