#include "profile/tap.h"

#include "base/file.h"
#include "machine/perf_access.h"
#include "util/alloc.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum {
    LARGEST_RING = 4 << 20,
    SMALLEST_RING = 128 << 10,
    ALL_RINGS = 128 << 20,
    MAX_WAITING = 256 << 20,
};

/* Events that children inherit need a ring for each CPU. It belongs to an idle event of ours,
 * which unlike the program's never hangs up. */
struct cpu_ring {
    int cpu, fd;
    struct perf_event_mmap_page *page;
};

struct queue {
    struct record **records;
    size_t count;
};

struct tap {
    struct tap_options options;
    struct cpu_ring *rings;
    size_t ring_count, mapped_size;
    int *events;
    size_t event_count;
    bool sees_kernel;

    pthread_t thread;
    int stop_fd; /* open while the thread runs */

    pthread_mutex_t lock; /* of the rings' contents, and of what follows */
    struct queue waiting;
    size_t waiting_bytes;
    uint64_t dropped;
};

static struct perf_event_attr software_event(uint64_t config)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = config,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
}

static int refused(const struct tap *tap, int code)
{
    struct diagnosis diagnosis = perf_explain(code, false, tap->options.machine);
    return fail(code, "cannot sample: %s. Remedy: %s", diagnosis.reason, diagnosis.remedy);
}

static void close_rings(struct tap *tap)
{
    while (tap->ring_count > 0) {
        struct cpu_ring *ring = &tap->rings[--tap->ring_count];
        munmap(ring->page, tap->mapped_size);
        close(ring->fd);
    }
}

/* -ENOMEM where we may not lock so much. */
static int open_rings_of(struct tap *tap, int cpus, size_t size)
{
    struct perf_event_attr attributes = software_event(PERF_COUNT_SW_DUMMY);
    attributes.disabled = attributes.watermark = true;
    attributes.wakeup_watermark = (uint32_t)(size / 4);
    tap->mapped_size = size + (size_t)sysconf(_SC_PAGESIZE);

    for (int cpu = 0; cpu < cpus; cpu++) {
        int fd = perf_open(&attributes, 0, cpu, -1, 0);
        if (fd == -ENODEV) /* offline */
            continue;
        if (fd < 0)
            return refused(tap, fd);
        void *page = mmap(NULL, tap->mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (page == MAP_FAILED) {
            close(fd);
            close_rings(tap);
            return fail(-ENOMEM, "cannot sample: too little memory may be locked. Remedy: raise "
                                 "ulimit -l, or kernel.perf_event_mlock_kb");
        }
        tap->rings[tap->ring_count++] = (struct cpu_ring){.cpu = cpu, .fd = fd, .page = page};
    }
    return 0;
}

static int open_rings(struct tap *tap)
{
    int cpus = (int)sysconf(_SC_NPROCESSORS_CONF), status = -ENOMEM;
    tap->rings = must(calloc((size_t)cpus, sizeof *tap->rings));
    for (size_t size = LARGEST_RING; status == -ENOMEM && size >= SMALLEST_RING; size /= 2)
        if (size * (size_t)cpus <= ALL_RINGS || size == SMALLEST_RING)
            status = open_rings_of(tap, cpus, size);
    return status;
}

static int open_event(struct tap *tap, pid_t thread, const struct cpu_ring *ring)
{
    struct perf_event_attr attributes = software_event(PERF_COUNT_SW_TASK_CLOCK);
    record_layout(&attributes, tap->options.stack_size);
    attributes.sample_period = (uint64_t)tap->options.period_ns;
    attributes.inherit = true;
    attributes.disabled = attributes.enable_on_exec = tap->options.from_exec;
    attributes.exclude_kernel = !tap->sees_kernel;

    int fd = perf_open(&attributes, thread, ring->cpu, -1, 0);
    if (fd == -EACCES && tap->sees_kernel && tap->event_count == 0) {
        tap->sees_kernel = false;
        return open_event(tap, thread, ring);
    }
    if (fd < 0)
        return fd;
    *PUSH(tap->events, tap->event_count) = fd;
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0 ? negative_errno() : 0;
}

/* A thread may have ended since it was listed, and a descendant may be another user's. */
static int open_events(struct tap *tap)
{
    const struct thread_id *threads = tap->options.threads;
    for (size_t i = 0; i < tap->options.thread_count; i++) {
        int status = 0;
        for (size_t ring = 0; status == 0 && ring < tap->ring_count; ring++)
            status = open_event(tap, threads[i].thread, &tap->rings[ring]);
        bool is_descendant = threads[i].process != threads[0].process;
        if (status < 0 && status != -ESRCH && !(status == -EACCES && is_descendant))
            return refused(tap, status);
    }
    return tap->event_count ? 0 : fail(-ESRCH, "process %d has ended", threads[0].process);
}

static void enqueue(struct tap *tap, struct record *record)
{
    if (record->kind == RECORD_SAMPLE && tap->waiting_bytes > MAX_WAITING) {
        tap->dropped++;
        free(record);
        return;
    }
    tap->waiting_bytes += record->size;
    *PUSH(tap->waiting.records, tap->waiting.count) = record;
}

static void empty_ring(struct tap *tap, const struct cpu_ring *ring)
{
    struct perf_event_mmap_page *page = ring->page;
    struct ring_reader reader = {(char *)page + page->data_offset, page->data_size,
                                 page->data_tail};

    /* The acquire puts our reads of the records after the kernel's writes of them, and the release
     * puts them before its reuse of their room. */
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    if (head - reader.at > 2 * tap->options.stack_size) /* more than a passing visit */
        tap->options.seen_on((unsigned)ring->cpu);
    while (reader.at < head) {
        struct record *record = record_read(&reader);
        if (record)
            enqueue(tap, record);
    }
    __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

static void *keep_emptying(void *argument)
{
    struct tap *tap = argument;
    size_t count = tap->ring_count;
    struct pollfd *fds = must(calloc(count + 1, sizeof *fds));
    for (size_t i = 0; i <= count; i++)
        fds[i] = (struct pollfd){i < count ? tap->rings[i].fd : tap->stop_fd, POLLIN};

    prctl(PR_SET_NAME, "prony-tap");
    while (TEMP_FAILURE_RETRY(poll(fds, count + 1, -1)) > 0 && !fds[count].revents) {
        pthread_mutex_lock(&tap->lock);
        for (size_t i = 0; i < count; i++)
            if (fds[i].revents)
                empty_ring(tap, &tap->rings[i]);
        pthread_mutex_unlock(&tap->lock);
    }
    free(fds);
    return NULL;
}

static int start_thread(struct tap *tap)
{
    if ((tap->stop_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        return refused(tap, negative_errno());
    int error = pthread_create(&tap->thread, NULL, keep_emptying, tap);
    if (!error)
        return 0;
    file_close(&tap->stop_fd);
    return as_failure(error_set_system(-error, "cannot start a thread"));
}

int tap_open(const struct tap_options *options, struct tap **result)
{
    struct tap *tap = must(malloc(sizeof *tap));
    *tap = (struct tap){.options = *options, .sees_kernel = true, .stop_fd = -1};
    pthread_mutex_init(&tap->lock, NULL);

    int status;
    if ((status = open_rings(tap)) < 0 || (status = open_events(tap)) < 0 ||
        (status = start_thread(tap)) < 0) {
        tap_close(tap);
        return status;
    }
    *result = tap;
    return 0;
}

void tap_close(struct tap *tap)
{
    if (!tap)
        return;
    if (tap->stop_fd >= 0 && eventfd_write(tap->stop_fd, 1) == 0)
        pthread_join(tap->thread, NULL);
    file_close(&tap->stop_fd);
    for (size_t i = 0; i < tap->event_count; i++)
        close(tap->events[i]);
    close_rings(tap);
    for (size_t i = 0; i < tap->waiting.count; i++)
        free(tap->waiting.records[i]);
    pthread_mutex_destroy(&tap->lock);
    free(tap->waiting.records);
    free(tap->events);
    free(tap->rings);
    free(tap);
}

bool tap_sees_kernel(const struct tap *tap)
{
    return tap->sees_kernel;
}

uint64_t tap_dropped(struct tap *tap)
{
    pthread_mutex_lock(&tap->lock);
    uint64_t dropped = tap->dropped;
    pthread_mutex_unlock(&tap->lock);
    return dropped;
}

static int by_time(const void *left, const void *right)
{
    const struct record *const *a = left, *const *b = right;
    return ((*a)->time_ns > (*b)->time_ns) - ((*a)->time_ns < (*b)->time_ns);
}

/* A later record stays: the map that it needs may have come to a ring that we had passed. */
static struct queue take_until(struct tap *tap, int64_t until_ns)
{
    pthread_mutex_lock(&tap->lock);
    for (size_t i = 0; i < tap->ring_count; i++)
        empty_ring(tap, &tap->rings[i]);

    struct queue all = tap->waiting, due = {.records = all.records};
    tap->waiting = (struct queue){0};
    tap->waiting_bytes = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (all.records[i]->time_ns <= until_ns)
            due.records[due.count++] = all.records[i];
        else
            enqueue(tap, all.records[i]);
    }
    pthread_mutex_unlock(&tap->lock);
    return due;
}

void tap_collect(struct tap *tap, int64_t until_ns,
                 void (*take)(const struct record *record, void *context), void *context)
{
    struct queue due = take_until(tap, until_ns);
    if (due.count > 0)
        qsort(due.records, due.count, sizeof *due.records, by_time);
    for (size_t i = 0; i < due.count; i++) {
        take(due.records[i], context);
        free(due.records[i]);
    }
    free(due.records);
}
