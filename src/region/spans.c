#include "region/spans.h"

#include "base/file.h"
#include "base/memfd.h"
#include "region/accounting.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

/* Calls are joined across a gap of up to 1 ms, or this fraction of the time so far if that is more.
 * The number of spans then grows only with the logarithm of a run's length. */
enum { GAPS_IN_RUN = 4000 };
#define MIN_GAP MILLISECOND

/* A long span is sent in pieces, so that little is lost if the program is killed. */
#define MAX_PIECE SECOND

/* The energy is unknown if more than this fraction of the time had no reading. */
#define UNMETERED_FRACTION 0.05

enum { MAX_SPANS = 2 * MAX_REGIONS };

struct region_span {
    const struct region_stats *region;
    int64_t start_ns, end_ns;
    struct region_usage usage, unattributed;
    double joules;
};

static struct span_queue {
    int fd;
    struct stat file;
    int64_t start_ns;
    bool has_energy, is_estimate;
    struct region_span *latest[MAX_REGIONS]; /* for each region; or NULL */
    size_t count;
    struct region_span spans[MAX_SPANS];
} * queue;

void spans_open(void)
{
    int fd = memfd_open_offered(SPAN_SINK_VARIABLE, SPAN_SINK_NAME, O_WRONLY | O_APPEND);
    if (fd >= 0 && (queue = calloc(1, sizeof *queue)) && fstat(fd, &queue->file) == 0) {
        queue->fd = fd;
        queue->start_ns = monotonic_ns();
    } else {
        free(queue);
        queue = NULL;
        file_close(&fd);
    }
}

/* The program may have closed the descriptor, and opened a file of its own in its place. */
static bool owns_descriptor(void)
{
    struct stat file;
    return fstat(queue->fd, &file) == 0 && file.st_ino == queue->file.st_ino &&
           file.st_dev == queue->file.st_dev;
}

void spans_reset(void)
{
    if (queue && owns_descriptor())
        file_close(&queue->fd);
    free(queue);
    queue = NULL;
}

static bool can_continue(const struct region_span *span, int64_t time_ns)
{
    return time_ns - span->end_ns <= MAX(MIN_GAP, (time_ns - queue->start_ns) / GAPS_IN_RUN);
}

void spans_add(const struct region_stats *region, int64_t start_ns)
{
    if (!queue || region_is_inherited(region))
        return;
    struct region_span **latest = &queue->latest[region->index];
    if ((!*latest || !can_continue(*latest, start_ns)) && queue->count < MAX_SPANS) {
        *latest = &queue->spans[queue->count++];
        **latest = (struct region_span){region, start_ns};
    }
    if (!*latest)
        return;
    (*latest)->end_ns = region->last_ns;
    usage_add(&(*latest)->usage, region->interval.usage);
    usage_add(&(*latest)->unattributed, region->interval.usage);
}

static char *put_path(char *at, const struct region_stats *region)
{
    if (region->depth > 1)
        at = stpcpy(put_path(at, region->parent), "/");
    return stpcpy(at, region->name);
}

/* A single write, so that processes' spans do not interleave. */
static void send_span(const struct region_span *span)
{
    struct {
        struct span_record record;
        char path[MAX_REGION_PATH];
    } message;
    size_t path_size = (size_t)(put_path(message.path, span->region) - message.path);
    bool is_known =
        (double)span->unattributed.wall_ns <= UNMETERED_FRACTION * (double)span->usage.wall_ns;
    message.record = (struct span_record){
        .start_ns = span->start_ns,
        .end_ns = span->end_ns,
        .wall_ns = span->usage.wall_ns,
        .cpu_ns = span->usage.cpu_ns,
        .joules = is_known ? span->joules : NAN,
        .pid = getpid(),
        .depth = (uint16_t)(span->region->depth - 1),
        .is_estimate = queue->is_estimate,
        .path_size = path_size,
    };
    if (owns_descriptor())
        file_write_all(queue->fd, &message, sizeof message.record + path_size);
}

static void send_complete_spans(int64_t now_ns)
{
    size_t kept = 0;
    for (struct region_span *span = queue->spans; span < queue->spans + queue->count; span++) {
        struct region_span **latest = &queue->latest[span->region->index];
        if (*latest == span && can_continue(span, now_ns) && now_ns - span->start_ns < MAX_PIECE) {
            *latest = &queue->spans[kept++];
            **latest = *span;
        } else {
            send_span(span);
            *latest = *latest == span ? NULL : *latest;
        }
    }
    queue->count = kept;
}

/* Until some energy has been read, the sensor may yet prove dead and be replaced by the model. */
void spans_attribute(double joules_per_weight, bool is_estimate, int64_t now_ns)
{
    if (!queue || !(queue->has_energy |= joules_per_weight > 0))
        return;
    queue->is_estimate = is_estimate;
    for (struct region_span *span = queue->spans; span < queue->spans + queue->count; span++) {
        span->joules += joules_per_weight * energy_weight(span->unattributed);
        span->unattributed = (struct region_usage){0};
    }
    send_complete_spans(now_ns);
}

void spans_send_all(void)
{
    if (queue)
        send_complete_spans(INT64_MAX);
}
