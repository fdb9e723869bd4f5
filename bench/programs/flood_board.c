/* Frames of 40 full-width values, half counters and half gauges, for a logger to keep up with.
 *
 * flood_board write RATE FRAMES: says "ready", waits for a line, and commits them at that rate.
 * Prints the frames a second that it reached.
 * flood_board check: reads a plain recording, and prints how many frames are in it, unharmed. */
#include "base/clock.h"
#include "base/text.h"
#include "board/directory.h"
#include "board/naming.h"
#include "board/section_writer.h"

#include <stdio.h>
#include <stdlib.h>

enum { METERS = 40, COUNTERS = 20, LONGEST_ROW = 2048 };

#define FIRST_TOTAL UINT64_C(10000000000000000000)
#define TOTAL_STEP  (UINT64_C(1) << 36)

static uint64_t word_of(uint64_t frame, size_t meter)
{
    uint64_t noise = (frame * METERS + meter) * 0x9e3779b97f4a7c15;
    noise = (noise ^ noise >> 32) * 0xd6e8feb86659fd93;
    if (meter < COUNTERS)
        return FIRST_TOTAL + frame * TOTAL_STEP + noise % TOTAL_STEP;
    return gauge_word((double)(noise >> 11) / 0x1p33);
}

static void commit(const struct section_writer *writer, uint64_t frame)
{
    uint64_t words[METERS];
    for (size_t i = 0; i < METERS; i++)
        words[i] = word_of(frame, i);
    ring_write(section_writer_ring(writer, 0), monotonic_ns(), words);
}

static int flood(int64_t rate, int64_t frames)
{
    struct meter_record meters[METERS];
    for (size_t i = 0; i < METERS; i++) {
        char quantity[METER_NAME_SIZE];
        text_format(quantity, sizeof quantity, "flood.m%zu", i);
        meter_record_init(&meters[i], SCOPE(APP, 0), quantity);
        text_copy(meters[i].source, sizeof meters[i].source, "flood");
        meters[i].kind = i < COUNTERS ? PRONY_COUNTER : PRONY_GAUGE;
        meters[i].scale = 1;
    }
    struct ring_plan ring = {SECOND / rate, METERS};
    struct section_plan plan = {{board_named(NULL), "app.flood", 0600}, &ring, 1, meters};
    struct section_writer *writer;
    if (section_writer_create(&plan, &writer) < 0)
        return EXIT_FAILURE;
    puts("ready");
    fflush(stdout);
    getchar();

    int64_t start_ns = monotonic_ns();
    for (int64_t frame = 0; frame < frames; frame++) {
        if (frame % (rate / 1000) == 0)
            sleep_until(start_ns + frame * SECOND / rate);
        commit(writer, (uint64_t)frame);
    }
    printf("%.0f\n", (double)frames / seconds_of(monotonic_ns() - start_ns));
    section_writer_close(writer);
    return EXIT_SUCCESS;
}

static bool is_frame(char *row, uint64_t frame)
{
    char *cell = strchr(row, ',');
    for (size_t i = 0; i < METERS; i++) {
        if (!cell || *cell++ != ',')
            return false;
        uint64_t word = i < COUNTERS ? strtoull(cell, &cell, 10) : gauge_word(strtod(cell, &cell));
        if (word != word_of(frame, i))
            return false;
    }
    return *cell == '\n';
}

static int check(void)
{
    char row[LONGEST_ROW];
    uint64_t next = 0, good = 0;
    while (fgets(row, sizeof row, stdin)) {
        const char *cell = strchr(row, ',');
        uint64_t total = cell ? strtoull(cell + 1, NULL, 10) : 0;
        uint64_t frame = (total - FIRST_TOTAL) / TOTAL_STEP;
        if (total >= FIRST_TOTAL && frame >= next && is_frame(row, frame)) {
            next = frame + 1;
            good++;
        }
    }
    printf("%llu\n", (unsigned long long)good);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    return argc == 4 ? flood(strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10)) : check();
}
