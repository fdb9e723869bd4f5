/* The meters that a daemon measures and we may not, relayed from its board. */
#include "source/board/daemon.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/number.h"
#include "board/directory.h"
#include "board/meter.h"

#include <stdlib.h>
#include <unistd.h>

/* A measurement's end waits for the two frames after it. That is worth seconds to a run's totals,
 * but not to a viewer that has been told to quit. */
#define SLOWEST_FOR_RUNS    SECOND
#define SLOWEST_TO_WAIT_FOR (250 * MILLISECOND)
#define WAIT_GRACE          (500 * MILLISECOND)

struct relay {
    const struct prony_meter *meter;
    struct slot *slot;
    uint64_t generation; /* of the writer whose count `word` is; 0 before the start is known */
    uint64_t word;
};

struct daemon_link {
    struct prony_board *board;
    struct relay *relays;
    size_t count;
    int64_t start_ns, reached_ns;
};

static struct scope scope_of(const struct meter_record *record)
{
    return (struct scope){record->scope, record->scope_index};
}

/* Our own sampler will sum the parts, some of which we may read first hand. */
static bool is_sum(const struct prony_board *board, const struct meter_record *record)
{
    const struct prony_meter *part;
    for (size_t i = 0; record->scope == SCOPE_SYSTEM && (part = prony_board_meter(board, i)); i++)
        if (scope_is_cpu_part(part->record.scope) &&
            strcmp(meter_quantity(part->record.name), meter_quantity(record->name)) == 0)
            return true;
    return false;
}

static bool is_worth_relaying(struct source_context *context, const struct prony_board *board,
                              const struct prony_meter *meter)
{
    const struct meter_record *record = &meter->record;
    /* GPUs need no privilege, and a container or a job numbers them in its own way. */
    if ((record->scope != SCOPE_SYSTEM && !scope_is_cpu_part(record->scope)) ||
        is_gpu_meter(record) || record->quality != PRONY_MEASURED || meter->period_ns == 0 ||
        catalog_find(context->catalog, record->name) || !meter_is_alive(meter))
        return false;
    if (context->options->subject != SUBJECT_NONE && meter->period_ns > SLOWEST_FOR_RUNS) {
        declare_absent(
            context, scope_of(record), meter_quantity(record->name),
            "the daemon has it, but samples too seldom; give it an interval of 1s or less");
        return false;
    }
    return !is_sum(board, record);
}

static struct slot *relayed_input(const struct source_context *context,
                                  const struct prony_meter *ratio, int32_t column)
{
    struct slot *slot = catalog_find(context->catalog, ratio->columns[column].name);
    return slot && slot->context == context && slot->record.kind == PRONY_COUNTER ? slot : NULL;
}

static struct slot *declare(struct source_context *context, const struct prony_meter *meter)
{
    const struct meter_record *record = &meter->record;
    const char *quantity = meter_quantity(record->name);
    if (record->kind == PRONY_COUNTER)
        return declare_counter(context, scope_of(record), quantity, record->scale);
    if (record->numerator == COLUMN_NONE)
        return declare_gauge(context, scope_of(record), quantity);

    bool is_rate = record->denominator == COLUMN_TIME;
    struct slot *above = relayed_input(context, meter, record->numerator);
    struct slot *below = is_rate ? NULL : relayed_input(context, meter, record->denominator);
    return is_rate || below
               ? declare_ratio(context, scope_of(record), quantity, above, below, record->factor)
               : NULL;
}

static int declare_kind(struct source_context *context, struct daemon_link *self,
                        enum prony_kind kind)
{
    const struct prony_meter *meter;
    for (size_t i = 0; (meter = prony_board_meter(self->board, i)); i++) {
        if (meter->record.kind != kind || !is_worth_relaying(context, self->board, meter))
            continue;
        struct slot *slot = declare(context, meter);
        slot_note(slot, meter->record.note);
        if (!slot || slot->numerator)
            continue;
        struct relay *relay = APPEND(self->relays, self->count);
        if (!relay)
            return fail_no_memory();
        *relay = (struct relay){.meter = meter, .slot = slot};
        if (!context->shortest_period_ns || meter->period_ns < context->shortest_period_ns)
            context->shortest_period_ns = meter->period_ns;
    }
    return 0;
}

static bool has_daemon(const struct prony_board *board)
{
    const struct prony_meter *meter;
    for (size_t i = 0; (meter = prony_board_meter(board, i)); i++)
        if (meter->record.scope != SCOPE_APP && meter_is_alive(meter))
            return true;
    return false;
}

static int daemon_open(struct source_context *context, void *state)
{
    struct daemon_link *self = state;
    int status = prony_board_open(NULL, &self->board);
    const char *named = board_named(NULL);
    if (status == -EACCES && (!named || access(named, F_OK) == 0))
        return source_unavailable(context, status,
                                  "join it ('usermod -aG prony USER', then log in again), or start "
                                  "the daemon with --public",
                                  "the daemon's meters are for the group 'prony'");
    if (status < 0 && status != -ENOENT)
        return source_unavailable(context, status, "mend the board, or name another with --board",
                                  "%s", error_text());
    if (status < 0 || !has_daemon(self->board))
        return source_unavailable(context, -ENOENT, "run 'prony daemon' as root",
                                  "no daemon is running");
    /* Ratios need their counters. */
    status = declare_kind(context, self, PRONY_COUNTER);
    return status < 0 ? status : declare_kind(context, self, PRONY_GAUGE);
}

static bool is_in_use(const struct relay *relay)
{
    const struct meter_record *theirs = &relay->meter->record, *ours = &relay->slot->record;
    return relay->slot->needed && theirs->kind == ours->kind && theirs->scale == ours->scale &&
           meter_is_alive(relay->meter);
}

/* The slowest of the counters' rings sets the pace. NULL if there is none. */
static const struct prony_meter *slowest_counter(const struct daemon_link *self)
{
    const struct prony_meter *slowest = NULL;
    for (const struct relay *relay = self->relays; relay < self->relays + self->count; relay++)
        if (relay->slot->record.kind == PRONY_COUNTER &&
            (!slowest || relay->meter->period_ns > slowest->period_ns) && is_in_use(relay))
            slowest = relay->meter;
    return slowest;
}

/* The time up to which every counter is known, or `now_ns` if that is earlier. */
static int64_t known_until(const struct daemon_link *self, int64_t now_ns)
{
    for (const struct relay *relay = self->relays; relay < self->relays + self->count; relay++) {
        if (relay->slot->record.kind == PRONY_COUNTER && is_in_use(relay)) {
            const struct ring *ring = &relay->meter->ring;
            int64_t newest_ns = ring_time_of(ring, ring_newest(ring));
            now_ns = newest_ns < now_ns ? newest_ns : now_ns;
        }
    }
    return now_ns;
}

static void await_frames_after(const struct prony_meter *meter, int64_t time_ns)
{
    uint64_t awaited = ring_search(&meter->ring, time_ns) + 2;
    int64_t give_up_ns = time_ns + 2 * meter->period_ns + WAIT_GRACE;
    while (ring_newest(&meter->ring) < awaited && meter_is_alive(meter) &&
           monotonic_ns() < give_up_ns)
        sleep_until(monotonic_ns() + meter->period_ns / 32);
}

/* What to assume of the frame that a time falls in. A measurement's ends are where the load
 * changes, so the part of the frame outside it is taken to be like the neighbouring frame outside:
 * a straight line would credit some of the run's energy to the quiet around it. */
enum interpolation { AT_START, WITHIN_RUN, AT_END };

struct point {
    int64_t time_ns;
    uint64_t word;
};

static bool read_point(const struct prony_meter *meter, uint64_t sequence, struct point *point)
{
    return ring_read(&meter->ring, sequence, meter->column, 1, &point->time_ns, &point->word) &&
           point->word != WORD_UNKNOWN;
}

/* The rise in `length_ns` at the rate between two points, but no more than `most`. */
static uint64_t rise_at_rate(struct point from, struct point to, int64_t length_ns, uint64_t most)
{
    if (to.word < from.word || to.time_ns <= from.time_ns)
        return 0;
    double steps =
        (double)(to.word - from.word) * (double)length_ns / (double)(to.time_ns - from.time_ns);
    return steps < (double)most ? (uint64_t)steps : most;
}

/* The counter's word at that time; WORD_UNKNOWN if the ring has no known frames around it. */
static uint64_t counter_at(const struct prony_meter *meter, int64_t time_ns,
                           enum interpolation moment)
{
    uint64_t sequence = ring_search(&meter->ring, time_ns);
    struct point before, after, outside;
    if (!read_point(meter, sequence, &before))
        return WORD_UNKNOWN;
    if (before.time_ns >= time_ns)
        return before.word;
    if (!read_point(meter, sequence + 1, &after) || after.word < before.word)
        return WORD_UNKNOWN;

    uint64_t whole = after.word - before.word;
    if (moment == AT_START && read_point(meter, sequence - 1, &outside))
        return before.word + rise_at_rate(outside, before, time_ns - before.time_ns, whole);
    if (moment == AT_END && read_point(meter, sequence + 2, &outside))
        return after.word - rise_at_rate(after, outside, after.time_ns - time_ns, whole);
    return before.word + rise_at_rate(before, after, time_ns - before.time_ns, whole);
}

static void relay_counter(struct relay *relay, int64_t start_ns, int64_t time_ns, bool is_end)
{
    const struct prony_meter *meter = relay->meter;
    uint64_t generation = meter->section->copy->generation;
    if (relay->generation == 0 &&
        (relay->word = counter_at(meter, start_ns, AT_START)) != WORD_UNKNOWN)
        relay->generation = generation;

    uint64_t word = counter_at(meter, time_ns, is_end ? AT_END : WITHIN_RUN);
    if (word == WORD_UNKNOWN)
        return;
    if (relay->generation == generation) {
        slot_add(relay->slot, rise(relay->word, word));
        relay->word += rise(relay->word, word);
    } else { /* a new writer counts anew, and what came between is lost: this frame is a gap */
        relay->generation = generation;
        relay->word = word;
    }
}

/* Between the edges, a frame has the daemon's own time, so that rates are exactly the daemon's. */
static void relay_counters(struct source_context *context, struct daemon_link *self)
{
    const struct prony_meter *slowest = slowest_counter(self);
    if (!slowest)
        return;
    bool is_end = context->edge == EDGE_LAST && (context->options->subject != SUBJECT_NONE ||
                                                 slowest->period_ns <= SLOWEST_TO_WAIT_FOR);
    if (is_end && context->now_ns - self->start_ns < slowest->period_ns)
        return; /* no frame tells this measurement from what was around it */
    if (is_end)
        await_frames_after(slowest, context->now_ns);
    else
        context->now_ns = known_until(self, context->now_ns);
    /* Nor may a sliver of the first frame make a rate of its own. */
    if (context->now_ns <= self->reached_ns ||
        context->now_ns < self->start_ns + slowest->period_ns) {
        context->now_ns = 0;
        return;
    }
    for (struct relay *relay = self->relays; relay < self->relays + self->count; relay++)
        if (relay->slot->record.kind == PRONY_COUNTER && is_in_use(relay))
            relay_counter(relay, self->start_ns, context->now_ns, is_end);
}

/* The one thing here that allocates, and only while the daemon is away. */
static void look_for_new_daemon(const struct daemon_link *self)
{
    for (const struct relay *relay = self->relays; relay < self->relays + self->count; relay++) {
        if (relay->slot->needed && !meter_is_alive(relay->meter)) {
            prony_board_refresh(self->board);
            return;
        }
    }
}

static void daemon_sample(struct source_context *context, void *state)
{
    struct daemon_link *self = state;
    look_for_new_daemon(self);
    if (context->edge == EDGE_FIRST)
        self->start_ns = context->now_ns;
    else
        relay_counters(context, self);
    self->reached_ns = context->now_ns ? context->now_ns : self->reached_ns;

    for (struct relay *relay = self->relays; relay < self->relays + self->count; relay++) {
        if (relay->slot->record.kind == PRONY_GAUGE && is_in_use(relay))
            slot_set(relay->slot, prony_meter_value(relay->meter));
        else if (relay->slot->record.kind == PRONY_COUNTER && context->edge == EDGE_FIRST)
            slot_add(relay->slot, 0);
    }
}

static void daemon_close(void *state)
{
    struct daemon_link *self = state;
    prony_board_close(self->board);
    free(self->relays);
}

const struct source daemon_source = {
    .name = "daemon",
    .summary = "what a daemon measures and we may not read ourselves",
    .silence = "the run was shorter than the daemon's interval, or the daemon stopped",
    .speed = SOURCE_SLOW,        /* the last frame waits */
    .longest_period_ns = SECOND, /* the start must still be in the daemon's ring */
    .state_size = sizeof(struct daemon_link),
    .open = daemon_open,
    .sample = daemon_sample,
    .close = daemon_close,
};
