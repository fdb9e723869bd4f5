#include "log/frame_stream.h"

#include "base/clock.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

static bool is_downsampled(const struct frame_stream *stream)
{
    return stream->output_period_ns > stream->period_ns;
}

static void seek(struct frame_stream *stream, int64_t start_ns)
{
    uint64_t before = ring_search(&stream->ring, start_ns - stream->period_ns / 2);
    /* An aperiodic value holds until the next, so the last one is still valid at the start. */
    bool still_holds = stream->period_ns == 0 && ring_time_of(&stream->ring, before) > 0;
    stream->earliest_ns = still_holds ? start_ns : 0;
    stream->next = still_holds ? before : before + 1;
}

int stream_open(struct frame_stream *stream, const struct prony_meter *meter, struct tick_grid grid,
                int64_t start_ns)
{
    const struct section *section = meter->section;
    size_t columns = meter->ring.columns;
    *stream = (struct frame_stream){
        .generation = section->copy->generation,
        .ring = meter->ring,
        .period_ns = meter->period_ns,
        .output_period_ns = MAX(meter->period_ns, grid.interval_ns),
        .next = 1,
        .last = UINT64_MAX,
        .grid = grid,
        .tick_ns = grid.origin_ns - grid.interval_ns,
    };
    if (section->fd >= 0) { /* else it is our own sampler's, which outlives us */
        char *mapping = mmap(NULL, section->size, PROT_READ, MAP_SHARED, section->fd, 0);
        if (mapping == MAP_FAILED)
            return fail_errno("cannot map %s", section->name);
        stream->mapping = mapping;
        stream->mapping_size = section->size;
        stream->ring.data = (struct ring_data *)(mapping + stream->ring.offset);
        seek(stream, start_ns);
    }
    stream->saw_start = stream->next == 1;
    stream->frame = must(calloc(columns, sizeof *stream->frame));
    stream->records = must(calloc(columns, sizeof *stream->records));
    memcpy(stream->records, meter->columns, columns * sizeof *stream->records);
    stream->downsampled = must(calloc(columns, sizeof *stream->downsampled));
    if (accumulator_open(&stream->accumulator, stream->records, columns) < 0)
        out_of_memory();
    return 0;
}

void stream_close(struct frame_stream *stream)
{
    if (stream->mapping)
        munmap(stream->mapping, stream->mapping_size);
    accumulator_close(&stream->accumulator);
    free(stream->downsampled);
    free(stream->records);
    free(stream->frame);
}

bool stream_covers(const struct frame_stream *stream, const struct prony_meter *meter)
{
    return stream->generation == meter->section->copy->generation &&
           stream->ring.offset == meter->ring.offset;
}

/* Skips some way past the oldest frame, or the writer would overrun us again at once. */
static void skip_lost_frames(struct frame_stream *stream)
{
    const struct ring *ring = &stream->ring;
    uint64_t safe = ring_oldest(ring, ring_newest(ring)) + ring->mask / 16;
    uint64_t count = safe > stream->next ? safe - stream->next : 1;
    stream->lost += count;
    stream->next += count;
}

static bool read_frame(struct frame_stream *stream)
{
    const struct ring *ring = &stream->ring;
    /* The writer's own cache line is consulted only when we have caught up with it. */
    if (stream->next > stream->newest)
        stream->newest = stream_is_retired(stream) ? stream->last : ring_newest(ring);
    for (uint64_t tries = 0; !stream->has_frame && tries <= ring->mask; tries++) {
        if (stream->next > stream->newest)
            break;
        stream->has_frame =
            ring_read(ring, stream->next, 0, ring->columns, &stream->frame_ns, stream->frame);
        if (stream->has_frame)
            stream->next++;
        else
            skip_lost_frames(stream);
    }
    stream->frame_ns = MAX(stream->frame_ns, stream->earliest_ns);
    return stream->has_frame;
}

/* The first tick, after the last that was given, that a frame of this time is not too late for. */
static int64_t tick_for(const struct frame_stream *stream, int64_t time_ns)
{
    int64_t interval_ns = stream->grid.interval_ns;
    int64_t late_ns = time_ns - stream->period_ns / 2 - stream->tick_ns;
    return stream->tick_ns + (late_ns > 0 ? (late_ns - 1) / interval_ns + 1 : 1) * interval_ns;
}

/* True once the accumulator has all the frames of its tick. */
static bool accumulate_tick(struct frame_stream *stream, int64_t complete_ns)
{
    struct accumulator *accumulator = &stream->accumulator;
    int64_t slack_ns = stream->period_ns / 2;
    while (read_frame(stream) && stream->frame_ns <= complete_ns + SECOND) {
        if (accumulator->frames == 0)
            stream->tick_ns = tick_for(stream, stream->frame_ns);
        else if (stream->frame_ns > stream->tick_ns + slack_ns)
            return true;
        accumulator_add(accumulator, stream->frame, stream->frame_ns);
        stream->has_frame = false;
        if (stream->frame_ns >= stream->tick_ns - slack_ns)
            return true;
    }
    return accumulator->frames > 0 && (complete_ns > stream->tick_ns + slack_ns ||
                                       (stream_is_retired(stream) && !stream->has_frame));
}

/* Rings are not in phase with each other. The frame nearest to a tick is aligned to it, or each
 * ring would get a row of its own. */
static int64_t snap_to_grid(const struct frame_stream *stream, int64_t time_ns)
{
    int64_t interval_ns = stream->grid.interval_ns, tick_ns = stream->grid.origin_ns;
    if (!interval_ns || stream->records->scope == SCOPE_APP || stream_is_closing(stream))
        return time_ns;
    if (time_ns > tick_ns)
        tick_ns += (time_ns - tick_ns + interval_ns / 2) / interval_ns * interval_ns;
    return llabs(time_ns - tick_ns) <= stream->period_ns / 2 ? tick_ns : time_ns;
}

bool stream_peek(struct frame_stream *stream, int64_t complete_ns)
{
    if (stream->head)
        return true;
    if (!is_downsampled(stream) && read_frame(stream)) {
        stream->head = stream->frame;
        stream->exact_ns = stream->frame_ns;
        stream->has_frame = false;
    } else if (is_downsampled(stream) && accumulate_tick(stream, complete_ns)) {
        bool holds = stream->period_ns == 0 && !stream_is_retired(stream);
        accumulator_take_frame(&stream->accumulator, stream->downsampled);
        stream->head = stream->downsampled;
        stream->exact_ns = holds ? stream->tick_ns : stream->accumulator.time_ns;
    } else {
        return false;
    }
    stream->head_ns = snap_to_grid(stream, stream->exact_ns);
    return true;
}

void stream_retire(struct frame_stream *stream)
{
    if (!stream_is_retired(stream))
        stream->last = ring_newest(&stream->ring);
}

bool stream_is_retired(const struct frame_stream *stream)
{
    return stream->last != UINT64_MAX;
}

bool stream_is_closing(const struct frame_stream *stream)
{
    return !stream->mapping && stream->next > stream->last && !stream->has_frame;
}

bool stream_is_exhausted(const struct frame_stream *stream)
{
    return stream->next > stream->last && !stream->head && !stream->has_frame &&
           stream->accumulator.frames == 0;
}

bool stream_is_backlogged(const struct frame_stream *stream)
{
    return !stream_is_retired(stream) &&
           ring_newest(&stream->ring) > stream->next + stream->ring.mask / 3;
}
