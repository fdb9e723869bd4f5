#include "load/memory_walk.h"

#include "arch/probe.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/statistics.h"
#include "load/kernel_variants.h"
#include "load/xorshift.h"

#include <string.h>

/* Six lines is beyond what next-line and streaming prefetchers fetch. */
enum { STRIDE = 6, UNITS_PER_LINE = LINE_BYTES / OFFSET_UNIT };

/* An offset in lines that keeps the streams from using the same cache set at once. */
enum { STREAM_SKEW = 67 };

/* Streams come in powers of two. */
enum { DEFAULT_STREAMS = 2, STREAM_CHOICES = 4, MAX_STREAMS = 1 << (STREAM_CHOICES - 1) };
enum { MAX_VARIANTS = 4, TRIAL_LINES = 1 << 15, TRIAL_ROUNDS = 7 };

enum { INSTRUCTIONS_PER_CALL = 40, INSTRUCTIONS_PER_FLUSH = 9 };

/* Lays out rows of `min_lines` to `min_lines + extra` lines. Returns the lines in a block. */
static size_t layout_rows(struct memory_walk *walk, size_t min_lines, size_t extra)
{
    uint64_t seed = XORSHIFT_SEED;
    size_t line = 0;
    for (size_t row = 0; row < WALK_ROWS; row++) {
        walk->rows[row] = (uint32_t)(line * UNITS_PER_LINE);
        line += min_lines + xorshift64(&seed) % (extra + 1);
    }
    walk->columns = min_lines;
    return line;
}

static size_t gcd(size_t a, size_t b)
{
    return b ? gcd(b, a % b) : a;
}

/* One block, whose rows come in a random order. Their length is odd, or they would all fall into a
 * few sets of the cache. */
static size_t layout_random(struct memory_walk *walk, size_t lines)
{
    uint64_t seed = XORSHIFT_SEED;
    size_t block_lines = layout_rows(walk, lines / WALK_ROWS | 1, 0);
    for (size_t row = WALK_ROWS - 1; row > 0; row--) {
        size_t other = xorshift64(&seed) % (row + 1);
        uint32_t offset = walk->rows[row];
        walk->rows[row] = walk->rows[other];
        walk->rows[other] = offset;
    }
    /* A golden-section step visits neighbouring lines far apart in time. */
    walk->column_step = walk->columns * 382 / 1000;
    while (gcd(walk->columns, walk->column_step) != 1)
        walk->column_step++;
    return block_lines;
}

/* Several streams, each in its own part of the buffer, keep more lines in flight than one does. The
 * size in bytes does not depend on their number. */
static void layout_sequential(struct memory_walk *walk, size_t lines, size_t streams)
{
    walk->columns = 1;
    walk->blocks = (lines + WALK_ROWS / 2) / WALK_ROWS;
    walk->block_bytes = WALK_ROWS / streams * LINE_BYTES;
    size_t part = walk->blocks * WALK_ROWS / streams + STREAM_SKEW;
    for (size_t row = 0; row < WALK_ROWS; row++)
        walk->rows[row] = (uint32_t)((row % streams * part + row / streams) * UNITS_PER_LINE);
    walk->bytes = (walk->blocks * WALK_ROWS + MAX_STREAMS * STREAM_SKEW) * LINE_BYTES;
}

static void layout_pattern(struct memory_walk *walk, const char *pattern, size_t lines)
{
    walk->column_step = 1;
    if (strcmp(pattern, "sequential") == 0) {
        layout_sequential(walk, lines, DEFAULT_STREAMS);
        return;
    }
    size_t block_lines =
        strcmp(pattern, "random") == 0
            ? layout_random(walk, lines)
            : layout_rows(walk, STRIDE, strcmp(pattern, "stride") == 0 ? 0 : STRIDE);
    size_t visited = WALK_ROWS * walk->columns;
    walk->block_bytes = block_lines * LINE_BYTES;
    walk->blocks = lines > visited ? (lines + visited / 2) / visited : 1;
    walk->bytes = walk->blocks * walk->block_bytes;
}

static void flush_lines(char *base, const uint32_t *offsets, size_t count)
{
    for (size_t i = 0; i < count; i++)
        arch_flush(base + (size_t)offsets[i] * OFFSET_UNIT);
}

/* Makes every line unique, or same-page merging (KSM) would shrink the buffer. */
static void mark_lines(char *base, const uint32_t *offsets, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *line = base + (size_t)offsets[i] * OFFSET_UNIT;
        *(char **)line = line;
    }
}

static void visit(struct memory_walk *walk, line_kernel *touch, uint64_t lines)
{
    for (size_t count; lines > 0; lines -= count) {
        char *base =
            walk->buffer.start + walk->block * walk->block_bytes + walk->column * LINE_BYTES;
        count = lines < WALK_ROWS - walk->row ? lines : WALK_ROWS - walk->row;
        touch(base, walk->rows + walk->row, count);
        if (walk->flushes)
            flush_lines(base, walk->rows + walk->row, count);

        walk->row = (walk->row + count) % WALK_ROWS;
        if (walk->row == 0 && ++walk->block == walk->blocks) {
            walk->block = 0;
            walk->column = (walk->column + walk->column_step) % walk->columns;
            if (walk->flushes)
                arch_wait_for_flushes();
        }
    }
}

static void chase_and_flush(struct memory_walk *walk, uint64_t lines)
{
    while (lines-- > 0) {
        const void *line = walk->link;
        walk->link = walk->kernels->chase(line, 1);
        arch_flush(line);
    }
}

static int choose_touch(struct memory_walk *walk, struct prony_trigger_setup *setup,
                        const struct walk_defaults *defaults)
{
    const struct kernels *kernels = walk->kernels;
    bool can_stream = defaults->writes && kernels->stream;
    walk->bypasses =
        setup->cache ? strcmp(setup->cache, "bypass") == 0 : defaults->streams && can_stream;
    walk->flushes = walk->bypasses && !can_stream;
    if (walk->flushes && !arch_can_flush())
        return fail(-ENOTSUP, "a program cannot bypass the caches on this architecture");

    walk->touch = defaults->writes ? kernels->write : kernels->read;
    if (walk->bypasses && can_stream)
        walk->touch = kernels->stream;
    setup->cache = walk->bypasses ? "bypass" : "use";
    return 0;
}

int walk_open(struct memory_walk *walk, struct prony_trigger_setup *setup,
              const struct walk_defaults *defaults)
{
    int status;
    if ((status = variant_choose(setup->variant, defaults->variant, &walk->kernels)) < 0 ||
        (status = choose_touch(walk, setup, defaults)) < 0)
        return status;
    setup->variant = walk->kernels->name;
    setup->pattern = setup->pattern ? setup->pattern : defaults->pattern;
    walk->events_per_line = defaults->events_per_line;

    size_t lines = setup->working_set / LINE_BYTES;
    double instructions = walk->flushes ? INSTRUCTIONS_PER_FLUSH : 0;
    if (strcmp(setup->pattern, "chase") == 0) {
        if ((status = line_buffer_open(&walk->buffer, lines * LINE_BYTES)) < 0)
            return status;
        link_random_cycle(walk->buffer.start, lines);
        walk->link = walk->buffer.start;
        for (size_t line = 0; walk->flushes && line < lines; line++)
            arch_flush(walk->buffer.start + line * LINE_BYTES);
        instructions += walk->kernels->instructions_per_link;
    } else {
        layout_pattern(walk, setup->pattern, lines);
        if ((status = line_buffer_open(&walk->buffer, walk->bytes)) < 0)
            return status;
        lines = walk->blocks * walk->columns * WALK_ROWS;
        visit(walk, mark_lines, lines);
        instructions +=
            walk->kernels->instructions_per_line + (double)INSTRUCTIONS_PER_CALL / WALK_ROWS;
    }
    setup->working_set = lines * LINE_BYTES;
    setup->effects[PRONY_INSTRUCTIONS] = instructions / defaults->events_per_line;
    return 0;
}

struct read_method {
    const struct kernels *kernels;
    size_t streams;
    double times_ns[TRIAL_ROUNDS];
};

/* Each trial reads a part of the buffer that the previous ones have not brought into the caches. */
static double time_read(const struct memory_walk *walk, const struct read_method *method,
                        size_t number)
{
    struct memory_walk trial = {.column_step = 1};
    layout_sequential(&trial, TRIAL_LINES, method->streams);
    trial.buffer.start = walk->buffer.start + number % (walk->bytes / trial.bytes) * trial.bytes;
    int64_t start_ns = monotonic_ns();
    visit(&trial, method->kernels->read, TRIAL_LINES);
    return (double)(monotonic_ns() - start_ns);
}

void walk_choose_fastest_read(struct memory_walk *walk, struct prony_trigger_setup *setup)
{
    struct read_method methods[MAX_VARIANTS * STREAM_CHOICES], *best = methods;
    size_t count = 0, lines = walk->blocks * WALK_ROWS;
    for (const struct kernels *set = arch_kernels; set->name && count < LENGTH(methods); set++)
        for (size_t streams = 1; kernels_are_usable(set) && streams <= MAX_STREAMS; streams *= 2)
            methods[count++] = (struct read_method){set, streams};
    if (count == 0 || lines < TRIAL_LINES)
        return;

    for (size_t trial = 0; trial < count * TRIAL_ROUNDS; trial++)
        methods[trial % count].times_ns[trial / count] =
            time_read(walk, &methods[trial % count], trial);
    for (struct read_method *method = methods; method < methods + count; method++) {
        sort_doubles(method->times_ns, TRIAL_ROUNDS);
        if (method->times_ns[TRIAL_ROUNDS / 2] < best->times_ns[TRIAL_ROUNDS / 2])
            best = method;
    }

    setup->effects[PRONY_INSTRUCTIONS] +=
        ((double)best->kernels->instructions_per_line - walk->kernels->instructions_per_line) /
        walk->events_per_line;
    setup->variant = best->kernels->name;
    walk->kernels = best->kernels;
    walk->touch = best->kernels->read;
    layout_sequential(walk, lines, best->streams);
    visit(walk, walk->touch, lines); /* or the first reads would hit what the trials left cached */
}

int walk_open_chase(void *walk, struct prony_trigger_setup *setup)
{
    static const struct walk_defaults defaults = {
        .variant = "asm", .pattern = "chase", .events_per_line = 1};
    return walk_open(walk, setup, &defaults);
}

int64_t walk_fire(void *state, uint64_t count)
{
    struct memory_walk *walk = state;
    uint64_t lines = (count - 1) / walk->events_per_line + 1;
    if (!walk->link)
        visit(walk, walk->touch, lines);
    else if (walk->flushes)
        chase_and_flush(walk, lines);
    else
        walk->link = walk->kernels->chase(walk->link, lines);
    return (int64_t)(lines * walk->events_per_line);
}

void walk_close(void *walk)
{
    line_buffer_close(&((struct memory_walk *)walk)->buffer);
}
