#include "daemon/public_section.h"

#include "base/clock.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <sys/param.h>

int public_section_open(const struct prony_board *board, const struct section *original,
                        const char *directory, const char *name, struct public_section *section)
{
    const struct meter_record *records = original->meters;
    struct ring_plan plans[SECTION_MAX_RINGS];

    section->ring_count = original->copy->ring_count;
    for (size_t i = 0; i < section->ring_count; i++) {
        const struct prony_meter *first = prony_board_find(board, records->name);
        struct public_ring *ring = &section->rings[i];
        if (prony_cursor_open(first, &ring->cursor) < 0 ||
            accumulator_open(&ring->accumulator, records, first->ring.columns) < 0)
            out_of_memory();
        ring->words = must(calloc(first->ring.columns, sizeof *ring->words));
        plans[i] = (struct ring_plan){MAX(first->period_ns, SECOND), first->ring.columns};
        records += first->ring.columns;
    }

    struct section_plan plan = {
        .place = {.directory = directory, .name = name, .mode = 0644},
        .rings = plans,
        .ring_count = section->ring_count,
        .meters = original->meters,
    };
    return section_writer_create(&plan, &section->writer);
}

void public_section_close(struct public_section *section)
{
    section_writer_close(section->writer);
    for (size_t i = 0; i < section->ring_count; i++) {
        prony_cursor_close(section->rings[i].cursor);
        accumulator_close(&section->rings[i].accumulator);
        free(section->rings[i].words);
    }
}

static void publish(struct public_ring *ring, const struct ring *destination)
{
    struct accumulator *frames = &ring->accumulator;
    accumulator_take_frame(frames, ring->words);
    /* The first frame only starts the counters: its gauges are of an instant. */
    for (size_t i = 0; !ring->written_ns && i < frames->count; i++)
        if (frames->columns[i].record->kind == PRONY_GAUGE)
            ring->words[i] = WORD_UNKNOWN;
    ring_write(destination, frames->time_ns, ring->words);
    ring->written_ns = frames->time_ns;
}

void public_section_update(struct public_section *section)
{
    for (size_t i = 0; i < section->ring_count; i++) {
        struct public_ring *ring = &section->rings[i];
        struct prony_reading frame;
        while (prony_cursor_next(ring->cursor, &frame) > 0) {
            accumulator_add(&ring->accumulator, ring->cursor->words, frame.time_ns);
            if (!ring->written_ns || frame.time_ns - ring->written_ns >= SECOND)
                publish(ring, section_writer_ring(section->writer, i));
        }
    }
}
