#include "sampler/sampler.h"

#include "base/array.h"
#include "base/file.h"
#include "base/text.h"
#include "board/board.h"
#include "sampler/rollup.h"
#include "sampler/source_group.h"
#include "source/board/daemon.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

struct sampler {
    struct sampler_options options;
    struct catalog catalog;
    struct open_source *sources;
    size_t source_count;
    struct open_source rollups;
    struct source_group groups[SECTION_MAX_RINGS];
    size_t group_count;
    struct section_writer *writer, *gpu_writer;
    struct prony_board *board;
    bool started;
};

static struct source_context new_source_context(struct sampler *sampler,
                                                const struct machine *machine,
                                                const struct source *source)
{
    return (struct source_context){
        .source = source,
        .machine = machine,
        .options = &sampler->options.sources,
        .catalog = &sampler->catalog,
        .shortest_period_ns = source->shortest_period_ns,
        .longest_period_ns = source->longest_period_ns,
        .probe = source->probe,
    };
}

static void close_source(struct open_source *source)
{
    if (source->state && source->context.source->close)
        source->context.source->close(source->state);
    free(source->state);
    source->state = NULL;
}

static void open_source(struct sampler *sampler, const struct machine *machine,
                        const struct source *descriptor)
{
    struct open_source *source = &sampler->sources[sampler->source_count++];
    struct source_context *context = &source->context;
    *context = new_source_context(sampler, machine, descriptor);
    /* The probes' default periods suit short runs. Waking up is most of their cost, so in a daemon
     * they run on every second tick, together with the other sources. */
    if (sampler->options.is_daemon && descriptor->quality == PRONY_PROBED)
        context->shortest_period_ns =
            MAX(context->shortest_period_ns, 2 * sampler->options.interval_ns);

    size_t declared = context->catalog->count;
    source->state = calloc(1, context->source->state_size + 1);
    context->status =
        source->state ? context->source->open(context, source->state) : fail_no_memory();
    if (context->status < 0) {
        text_copy(context->reason, sizeof context->reason, error_text());
        catalog_withdraw(context->catalog, declared);
        close_source(source);
    }
}

/* A daemon that read a board could republish its predecessor's values as new, and its own cgroup
 * is of no interest to its readers. */
static bool suits_a_daemon(const struct source *source)
{
    return source != &daemon_source && strcmp(source->name, "cgroup-quota") != 0;
}

static int open_sources(struct sampler *sampler, const struct machine *machine)
{
    const struct sampler_options *options = &sampler->options;
    const struct source *const *choice = options->choice ? options->choice : all_sources;
    size_t count = 0;
    while (choice[count])
        count++;
    if (!(sampler->sources = calloc(count + 1, sizeof *sampler->sources)))
        return fail_no_memory();

    /* Sources take descriptors for as long as there are any. These are held back meanwhile, for the
     * section, the probe scheduler and whatever else our caller must open. */
    int reserve[32];
    size_t reserved = MIN(LENGTH(reserve), (size_t)sysconf(_SC_OPEN_MAX) / 6 + 1);
    for (size_t i = 0; i < reserved; i++)
        reserve[i] = i ? fcntl(reserve[0], F_DUPFD_CLOEXEC, 0) : open("/", O_PATH | O_CLOEXEC);

    for (size_t i = 0; i < count; i++)
        if (!options->is_daemon || suits_a_daemon(choice[i]))
            open_source(sampler, machine, choice[i]);
    for (size_t i = 0; i < reserved; i++)
        file_close(&reserve[i]);

    sampler->rollups.context = new_source_context(sampler, machine, &rollup_source);
    rollups_declare(&sampler->rollups.context);
    return sampler->catalog.status < 0 ? fail_no_memory() : 0;
}

/* Inputs are declared before the meters derived from them, so one pass backwards reaches them all.
 */
static void mark_needed(struct sampler *sampler)
{
    for (size_t i = sampler->catalog.count; i-- > 0;) {
        struct slot *slot = sampler->catalog.slots[i];
        slot->needed |= matches_globs(sampler->options.sources.globs, slot->record.name);
        for (size_t input = 0; slot->needed && input < slot->input_count; input++)
            slot->inputs[input]->needed = true;
    }
}

static int64_t period_of(const struct source_context *context, int64_t interval_ns)
{
    int64_t period_ns = MAX(interval_ns, context->shortest_period_ns);
    return context->longest_period_ns ? MIN(period_ns, context->longest_period_ns) : period_ns;
}

static bool belongs_in(const struct source_group *group, const struct source_context *context,
                       int64_t period_ns)
{
    if (context->probe)
        return group->sources[0]->context.probe != NULL;
    return context->source->speed == SOURCE_FAST && !group->is_slow &&
           group->period_ns == period_ns;
}

static int add_to_group(struct sampler *sampler, struct open_source *source)
{
    int64_t period_ns = period_of(&source->context, sampler->options.interval_ns);
    bool is_slow = source->context.source->speed == SOURCE_SLOW;
    struct source_group *group = sampler->groups, *end = group + sampler->group_count;
    while (group < end && !belongs_in(group, &source->context, period_ns))
        group++;
    if (group == sampler->groups + LENGTH(sampler->groups))
        return fail(-E2BIG, "the sources need more than %d rings", SECTION_MAX_RINGS);
    if (group == end) {
        *group = (struct source_group){
            .period_ns = period_ns,
            .is_slow = is_slow,
            .after_frame = sampler->options.after_frame,
            .after_frame_argument = sampler->options.after_frame_argument,
            .lock = PTHREAD_MUTEX_INITIALIZER,
        };
        sampler->group_count++;
    }

    struct open_source **place = APPEND(group->sources, group->source_count);
    if (!place)
        return fail_no_memory();
    *place = source;
    source->group = group;
    return 0;
}

/* A total is computed in the group of its first input. */
static struct open_source *producer_of(const struct sampler *sampler, const struct slot *slot)
{
    while (slot->context == &sampler->rollups.context)
        slot = slot->inputs[0];
    return (struct open_source *)slot->context;
}

static int assign_groups(struct sampler *sampler)
{
    for (size_t i = 0; i < sampler->catalog.count; i++) {
        struct slot *slot = sampler->catalog.slots[i];
        if (!slot->needed)
            continue;
        struct open_source *producer = producer_of(sampler, slot);
        int status = producer->group ? 0 : add_to_group(sampler, producer);
        if (status < 0)
            return status;

        struct slot **place = APPEND(producer->group->slots, producer->group->slot_count);
        if (!place)
            return fail_no_memory();
        *place = slot;
        slot->column = (int32_t)producer->group->slot_count - 1;
        if (slot->numerator) {
            slot->record.numerator = slot->numerator->column;
            slot->record.denominator = slot->denominator ? slot->denominator->column : COLUMN_TIME;
        }
    }
    for (size_t i = 0; i < sampler->source_count; i++)
        if (!sampler->sources[i].group)
            close_source(&sampler->sources[i]);

    int status = 0;
    for (size_t i = 0; status == 0 && i < sampler->group_count; i++)
        status = source_group_open(&sampler->groups[i]);
    return status;
}

static bool reads_gpus(const struct source_group *group)
{
    return is_gpu_meter(&group->slots[0]->record);
}

/* Lays out the groups that read GPUs, or else all the others. */
static int make_section(struct sampler *sampler, struct section_location place, bool for_gpus,
                        struct section_writer **writer)
{
    struct source_group *groups[SECTION_MAX_RINGS];
    struct ring_plan rings[SECTION_MAX_RINGS];
    struct meter_record *meters = calloc(sampler->catalog.count + 1, sizeof *meters),
                        *next = meters;
    if (!meters)
        return fail_no_memory();
    size_t count = 0;
    for (size_t i = 0; i < sampler->group_count; i++) {
        struct source_group *group = &sampler->groups[i];
        if (reads_gpus(group) != for_gpus)
            continue;
        groups[count] = group;
        rings[count++] = (struct ring_plan){group->period_ns, group->slot_count};
        for (size_t column = 0; column < group->slot_count; column++)
            *next++ = group->slots[column]->record;
    }
    struct section_plan plan = {place, rings, count, meters};
    int status = for_gpus && count == 0 ? 0 : section_writer_create(&plan, writer);
    free(meters);

    for (size_t i = 0; status == 0 && i < count; i++) {
        groups[i]->ring = section_writer_ring(*writer, i);
        if (!(groups[i]->words = calloc(groups[i]->slot_count, sizeof *groups[i]->words)))
            status = fail_no_memory();
    }
    return status;
}

static int make_board(struct sampler *sampler)
{
    struct section_location place = sampler->options.place, gpu_place = place;
    char gpu_name[NAME_MAX];
    text_format(gpu_name, sizeof gpu_name, "%s" GPU_SECTION_SUFFIX, place.name ? place.name : "");
    gpu_place.name = gpu_name;

    int status;
    if ((status = make_section(sampler, place, false, &sampler->writer)) < 0 ||
        (status = make_section(sampler, gpu_place, true, &sampler->gpu_writer)) < 0 ||
        (status = board_open_writer(sampler->writer, &sampler->board)) < 0)
        return status;
    return sampler->gpu_writer ? board_add_writer(sampler->board, sampler->gpu_writer) : 0;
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

    int status = open_sources(sampler, machine);
    mark_needed(sampler);
    if (status < 0 || (status = assign_groups(sampler)) < 0 || (status = make_board(sampler)) < 0) {
        sampler_close(sampler);
        return status;
    }
    *result = sampler;
    return 0;
}

static void sample_groups(struct sampler *sampler, bool slow, enum edge edge)
{
    for (struct source_group *group = sampler->groups;
         group < sampler->groups + sampler->group_count; group++) {
        if (group->is_slow != slow)
            continue;
        if (!sampler->started)
            source_group_join(group);
        source_group_sample(group, edge);
    }
}

int sampler_start(struct sampler *sampler)
{
    sample_groups(sampler, true, EDGE_FIRST);
    sample_groups(sampler, false, EDGE_FIRST);
    sampler->started = true;

    int64_t origin_ns = monotonic_ns();
    int status = 0;
    for (size_t i = 0; status == 0 && i < sampler->group_count; i++)
        status = source_group_start(&sampler->groups[i], origin_ns);
    return status;
}

void sampler_stop(struct sampler *sampler)
{
    if (!sampler->started)
        return;
    sampler->started = false;
    for (size_t i = 0; i < sampler->group_count; i++)
        source_group_request_stop(&sampler->groups[i]);
    sampler_sample_now(sampler);
}

void sampler_sample_now(struct sampler *sampler)
{
    sample_groups(sampler, false, EDGE_LAST);
    sample_groups(sampler, true, EDGE_LAST);
}

void sampler_close(struct sampler *sampler)
{
    if (!sampler)
        return;
    sampler_stop(sampler);
    prony_board_close(sampler->board);
    section_writer_close(sampler->gpu_writer);
    section_writer_close(sampler->writer);
    for (size_t i = 0; i < sampler->group_count; i++)
        source_group_close(&sampler->groups[i]);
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

const struct source_context *sampler_source(const struct sampler *sampler, size_t index)
{
    return index < sampler->source_count ? &sampler->sources[index].context : NULL;
}

size_t sampler_meters_from(const struct sampler *sampler, const struct source_context *context)
{
    size_t count = 0;
    for (size_t i = 0; i < sampler->catalog.count; i++)
        count += sampler->catalog.slots[i]->context == context && sampler->catalog.slots[i]->needed;
    return count;
}

const struct catalog *sampler_catalog(const struct sampler *sampler)
{
    return &sampler->catalog;
}
