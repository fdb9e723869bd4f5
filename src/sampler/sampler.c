#include "sampler/sampler.h"

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"
#include "board/board.h"
#include "sampler/explain.h"
#include "sampler/rollup.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

struct sampler {
    struct sampler_options options;
    struct catalog catalog;
    struct open_source *sources;
    size_t source_count;
    struct open_source rollups;
    struct lane lanes[SECTION_MAX_RINGS];
    size_t lane_count;
    struct section_writer *writer;
    struct prony_board *board;
    bool started;
};

static struct feed new_feed(struct sampler *sampler, const struct machine *machine,
                            const struct source *source)
{
    return (struct feed){
        .source = source,
        .machine = machine,
        .options = &sampler->options.sources,
        .catalog = &sampler->catalog,
        .shortest_period_ns = source->shortest_period_ns,
        .longest_period_ns = source->longest_period_ns,
    };
}

static void close_source(struct open_source *source)
{
    if (source->state && source->feed.source->close)
        source->feed.source->close(source->state);
    free(source->state);
    source->state = NULL;
}

static void open_source(struct open_source *source)
{
    struct feed *feed = &source->feed;
    size_t declared = feed->catalog->count;
    source->state = calloc(1, feed->source->state_size + 1);
    feed->status = source->state ? feed->source->open(feed, source->state) : fail_no_memory();
    if (feed->status < 0) {
        text_copy(feed->reason, sizeof feed->reason, error_text());
        catalog_withdraw(feed->catalog, declared);
        close_source(source);
    }
}

static int open_sources(struct sampler *sampler, const struct machine *machine)
{
    const struct source *const *choice = sampler->options.choice;
    size_t count = 0;
    while (choice[count])
        count++;
    if (!(sampler->sources = calloc(count + 1, sizeof *sampler->sources)))
        return fail_no_memory();
    sampler->source_count = count;

    for (size_t i = 0; i < count; i++) {
        sampler->sources[i].feed = new_feed(sampler, machine, choice[i]);
        open_source(&sampler->sources[i]);
    }
    sampler->rollups.feed = new_feed(sampler, machine, &rollup_source);
    rollups_declare(&sampler->rollups.feed);
    return sampler->catalog.status < 0 ? fail_no_memory() : 0;
}

/* Inputs are declared before what is made of them, so one pass backwards reaches them all. */
static void mark_needed(struct sampler *sampler)
{
    for (size_t i = sampler->catalog.count; i-- > 0;) {
        struct slot *slot = sampler->catalog.slots[i];
        slot->needed |= matches_globs(sampler->options.sources.globs, slot->record.name);
        for (size_t input = 0; slot->needed && input < slot->input_count; input++)
            slot->inputs[input]->needed = true;
    }
}

static int64_t period_of(const struct feed *feed, int64_t interval_ns)
{
    int64_t period_ns =
        interval_ns > feed->shortest_period_ns ? interval_ns : feed->shortest_period_ns;
    return feed->longest_period_ns && period_ns > feed->longest_period_ns ? feed->longest_period_ns
                                                                          : period_ns;
}

static int join_lane(struct sampler *sampler, struct open_source *source)
{
    int64_t period_ns = period_of(&source->feed, sampler->options.interval_ns);
    bool is_slow = source->feed.source->pace == PACE_SLOW;
    struct lane *lane = sampler->lanes, *end = lane + sampler->lane_count;
    while (lane < end && (is_slow || lane->is_slow || lane->period_ns != period_ns))
        lane++;
    if (lane == sampler->lanes + LENGTH(sampler->lanes))
        return fail(-E2BIG, "the sources need more than %d rings", SECTION_MAX_RINGS);
    if (lane == end) {
        *lane = (struct lane){
            .period_ns = period_ns,
            .is_slow = is_slow,
            .after_frame = sampler->options.after_frame,
            .context = sampler->options.context,
            .lock = PTHREAD_MUTEX_INITIALIZER,
        };
        sampler->lane_count++;
    }

    struct open_source **place = APPEND(lane->sources, lane->source_count);
    if (!place)
        return fail_no_memory();
    *place = source;
    source->lane = lane;
    return 0;
}

/* A total is made where its first part is. */
static struct open_source *maker_of(const struct sampler *sampler, const struct slot *slot)
{
    while (slot->feed == &sampler->rollups.feed)
        slot = slot->inputs[0];
    return (struct open_source *)slot->feed;
}

static int assign_lanes(struct sampler *sampler)
{
    for (size_t i = 0; i < sampler->catalog.count; i++) {
        struct slot *slot = sampler->catalog.slots[i];
        if (!slot->needed)
            continue;
        struct open_source *maker = maker_of(sampler, slot);
        int status = maker->lane ? 0 : join_lane(sampler, maker);
        if (status < 0)
            return status;

        struct slot **place = APPEND(maker->lane->slots, maker->lane->slot_count);
        if (!place)
            return fail_no_memory();
        *place = slot;
        slot->column = (int32_t)maker->lane->slot_count - 1;
        if (slot->numerator) {
            slot->record.numerator = slot->numerator->column;
            slot->record.denominator = slot->denominator ? slot->denominator->column : COLUMN_TIME;
        }
    }
    for (size_t i = 0; i < sampler->source_count; i++)
        if (!sampler->sources[i].lane)
            close_source(&sampler->sources[i]);
    return 0;
}

static int make_section(struct sampler *sampler)
{
    struct ring_plan rings[SECTION_MAX_RINGS];
    struct meter_record *meters = calloc(sampler->catalog.count + 1, sizeof *meters),
                        *next = meters;
    if (!meters)
        return fail_no_memory();
    for (size_t i = 0; i < sampler->lane_count; i++) {
        const struct lane *lane = &sampler->lanes[i];
        rings[i] = (struct ring_plan){lane->period_ns, lane->slot_count};
        for (size_t column = 0; column < lane->slot_count; column++)
            *next++ = lane->slots[column]->record;
    }
    struct section_plan plan = {sampler->options.place, rings, sampler->lane_count, meters};
    int status = section_writer_create(&plan, &sampler->writer);
    free(meters);

    for (size_t i = 0; status == 0 && i < sampler->lane_count; i++) {
        struct lane *lane = &sampler->lanes[i];
        lane->ring = section_writer_ring(sampler->writer, i);
        if (!(lane->words = calloc(lane->slot_count, sizeof *lane->words)))
            status = fail_no_memory();
    }
    return status < 0 ? status : board_open_writer(sampler->writer, &sampler->board);
}

int check_interval(int64_t interval_ns)
{
    if (interval_ns < SHORTEST_INTERVAL || interval_ns > LONGEST_INTERVAL)
        return fail(-ERANGE, "the interval must be between 10us and 1h");
    return 0;
}

/* Sources take descriptors for as long as there are any. These are held back meanwhile, for the
 * section and for whatever else our caller must open. */
struct reserve {
    int fds[32];
    size_t count;
};

static struct reserve reserve_descriptors(void)
{
    struct reserve reserve = {0};
    size_t share = (size_t)sysconf(_SC_OPEN_MAX) / 6;
    while (reserve.count < LENGTH(reserve.fds) && reserve.count < share)
        reserve.fds[reserve.count++] = open("/", O_PATH | O_CLOEXEC);
    return reserve;
}

int sampler_open(const struct machine *machine, const struct sampler_options *options,
                 struct sampler **result)
{
    if (check_interval(options->interval_ns) < 0)
        return -ERANGE;
    struct sampler *sampler = calloc(1, sizeof *sampler);
    if (!sampler)
        return fail_no_memory();
    sampler->options = *options;
    if (!options->choice)
        sampler->options.choice = all_sources;

    struct reserve reserve = reserve_descriptors();
    int status = open_sources(sampler, machine);
    while (reserve.count > 0)
        file_close(&reserve.fds[--reserve.count]);
    mark_needed(sampler);
    if (status < 0 || (status = assign_lanes(sampler)) < 0 ||
        (status = make_section(sampler)) < 0) {
        sampler_close(sampler);
        return status;
    }
    *result = sampler;
    return 0;
}

static void sample_lanes(struct sampler *sampler, bool slow, enum edge edge)
{
    for (struct lane *lane = sampler->lanes; lane < sampler->lanes + sampler->lane_count; lane++) {
        if (lane->is_slow != slow)
            continue;
        if (!sampler->started)
            lane_join(lane);
        lane_sample(lane, edge);
    }
}

int sampler_start(struct sampler *sampler)
{
    sample_lanes(sampler, true, EDGE_FIRST);
    sample_lanes(sampler, false, EDGE_FIRST);
    sampler->started = true;

    int64_t origin_ns = monotonic_ns();
    int status = 0;
    for (size_t i = 0; status == 0 && i < sampler->lane_count; i++)
        status = lane_start(&sampler->lanes[i], origin_ns);
    return status;
}

void sampler_stop(struct sampler *sampler)
{
    if (!sampler->started)
        return;
    sampler->started = false;
    for (size_t i = 0; i < sampler->lane_count; i++)
        lane_ask_to_stop(&sampler->lanes[i]);
    sampler_sample_now(sampler);
}

void sampler_sample_now(struct sampler *sampler)
{
    sample_lanes(sampler, false, EDGE_LAST);
    sample_lanes(sampler, true, EDGE_LAST);
}

void sampler_close(struct sampler *sampler)
{
    if (!sampler)
        return;
    sampler_stop(sampler);
    prony_board_close(sampler->board);
    section_writer_close(sampler->writer);
    for (size_t i = 0; i < sampler->lane_count; i++) {
        free(sampler->lanes[i].sources);
        free(sampler->lanes[i].slots);
        free(sampler->lanes[i].words);
    }
    for (size_t i = 0; i < sampler->source_count; i++)
        close_source(&sampler->sources[i]);
    free(sampler->sources);
    catalog_free(&sampler->catalog);
    free(sampler);
}

struct prony_board *sampler_board(const struct sampler *sampler)
{
    return sampler->board;
}

const struct feed *sampler_feed(const struct sampler *sampler, size_t index)
{
    return index < sampler->source_count ? &sampler->sources[index].feed : NULL;
}

size_t sampler_meters_from(const struct sampler *sampler, const struct feed *feed)
{
    size_t count = 0;
    for (size_t i = 0; i < sampler->catalog.count; i++)
        count += sampler->catalog.slots[i]->feed == feed && sampler->catalog.slots[i]->needed;
    return count;
}

void sampler_explain(const struct sampler *sampler, const char *name, char *text, size_t size)
{
    explain_absence(&sampler->catalog, sampler->sources, sampler->source_count, name, text, size);
}
