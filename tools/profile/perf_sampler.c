#include "profile/perf_sampler.h"

#include "base/clock.h"
#include "base/file.h"
#include "machine/perf_access.h"
#include "util/alloc.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_RING_SIZE = 4 << 20,
    MIN_RING_SIZE = 128 << 10,
    MAX_TOTAL_RING_SIZE = 128 << 20,
    MAX_QUEUED_BYTES = 256 << 20,
};

/* Inherited events need a ring buffer for each CPU. A dummy event of ours owns it, because the
 * program's events report POLLHUP when their thread exits. */
struct cpu_ring {
    int cpu, fd;
    struct perf_event_mmap_page *page;
};

struct record_queue {
    struct perf_record **records;
    size_t count;
};

struct perf_sampler {
    int64_t time_offset_ns; /* perf's timestamps ignore time namespaces */
    struct perf_sampler_options options;
    struct cpu_ring *rings;
    size_t ring_count, mapped_size;
    int *events;
    size_t event_count;
    bool includes_kernel;

    pthread_t thread;
    int stop_fd; /* open while the thread runs */

    pthread_mutex_t lock; /* guards the ring buffers and the fields below */
    struct record_queue queued;
    size_t queued_bytes;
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

static int explain_failure(const struct perf_sampler *sampler, int code)
{
    struct diagnosis diagnosis =
        perf_explain(code, sampler->options.thread_count == 0, sampler->options.machine);
    return fail(code, "cannot sample: %s. Remedy: %s", diagnosis.reason, diagnosis.remedy);
}

static void close_rings(struct perf_sampler *sampler)
{
    while (sampler->ring_count > 0) {
        struct cpu_ring *ring = &sampler->rings[--sampler->ring_count];
        munmap(ring->page, sampler->mapped_size);
        close(ring->fd);
    }
}

/* Returns -ENOMEM if the size exceeds the locked-memory limit. */
static int open_rings_of(struct perf_sampler *sampler, int cpus, size_t size)
{
    struct perf_event_attr attributes = software_event(PERF_COUNT_SW_DUMMY);
    attributes.disabled = attributes.watermark = true;
    attributes.wakeup_watermark = (uint32_t)(size / 4);
    sampler->mapped_size = size + (size_t)sysconf(_SC_PAGESIZE);

    for (int cpu = 0; cpu < cpus; cpu++) {
        int fd = perf_open(&attributes, 0, cpu, -1, 0);
        if (fd == -ENODEV) /* offline */
            continue;
        if (fd < 0)
            return explain_failure(sampler, fd);
        void *page = mmap(NULL, sampler->mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (page == MAP_FAILED) {
            close(fd);
            close_rings(sampler);
            return fail(-ENOMEM,
                        "cannot sample: the limit on locked memory is too low. Remedy: raise "
                        "ulimit -l, or kernel.perf_event_mlock_kb");
        }
        sampler->rings[sampler->ring_count++] =
            (struct cpu_ring){.cpu = cpu, .fd = fd, .page = page};
    }
    return 0;
}

static int open_rings(struct perf_sampler *sampler)
{
    int cpus = (int)sysconf(_SC_NPROCESSORS_CONF), status = -ENOMEM;
    sampler->rings = must(calloc((size_t)cpus, sizeof *sampler->rings));
    for (size_t size = MAX_RING_SIZE; status == -ENOMEM && size >= MIN_RING_SIZE; size /= 2)
        if (size * (size_t)cpus <= MAX_TOTAL_RING_SIZE || size == MIN_RING_SIZE)
            status = open_rings_of(sampler, cpus, size);
    return status;
}

/* The target is a thread, a cgroup's descriptor, or -1 for everything. */
static int open_event(struct perf_sampler *sampler, int target, const struct cpu_ring *ring)
{
    const struct perf_sampler_options *options = &sampler->options;
    bool is_thread = options->thread_count > 0;
    struct perf_event_attr attributes =
        software_event(is_thread ? PERF_COUNT_SW_TASK_CLOCK : PERF_COUNT_SW_CPU_CLOCK);
    record_set_layout(&attributes, options->stack_size);
    attributes.sample_period = (uint64_t)options->period_ns;
    attributes.inherit = is_thread;
    attributes.exclude_idle = !is_thread;
    attributes.disabled = attributes.enable_on_exec = options->from_exec;
    attributes.exclude_kernel = attributes.exclude_callchain_kernel = !sampler->includes_kernel;

    int fd =
        perf_open(&attributes, target, ring->cpu, -1, options->cgroup ? PERF_FLAG_PID_CGROUP : 0);
    if (fd == -EACCES && sampler->includes_kernel && sampler->event_count == 0) {
        sampler->includes_kernel = false;
        return open_event(sampler, target, ring);
    }
    if (fd < 0)
        return fd;
    *PUSH(sampler->events, sampler->event_count) = fd;
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0 ? negative_errno() : 0;
}

static int open_on_each_cpu(struct perf_sampler *sampler, int target)
{
    int status = 0;
    for (size_t ring = 0; status == 0 && ring < sampler->ring_count; ring++)
        status = open_event(sampler, target, &sampler->rings[ring]);
    return status;
}

static int open_cpu_events(struct perf_sampler *sampler)
{
    const char *cgroup = sampler->options.cgroup;
    int fd = cgroup ? open(cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (cgroup && fd < 0)
        return as_failure(error_set_system(negative_errno(), "cannot open %s", cgroup));
    int status = open_on_each_cpu(sampler, fd);
    file_close(&fd);
    return status < 0 ? explain_failure(sampler, status) : 0;
}

/* A thread may have ended since it was listed, and a descendant may be another user's. */
static int open_thread_events(struct perf_sampler *sampler)
{
    const struct thread_id *threads = sampler->options.threads;
    for (size_t i = 0; i < sampler->options.thread_count; i++) {
        int status = open_on_each_cpu(sampler, threads[i].thread);
        bool is_descendant = threads[i].process != threads[0].process;
        if (status < 0 && status != -ESRCH && !(status == -EACCES && is_descendant))
            return explain_failure(sampler, status);
    }
    return sampler->event_count ? 0 : fail(-ESRCH, "process %d has ended", threads[0].process);
}

static void enqueue(struct perf_sampler *sampler, struct perf_record *record)
{
    if (record->kind == RECORD_SAMPLE && sampler->queued_bytes > MAX_QUEUED_BYTES) {
        sampler->dropped++;
        free(record);
        return;
    }
    sampler->queued_bytes += record->size;
    *PUSH(sampler->queued.records, sampler->queued.count) = record;
}

static void drain_ring(struct perf_sampler *sampler, const struct cpu_ring *ring)
{
    struct perf_event_mmap_page *page = ring->page;
    struct ring_reader reader = {(char *)page + page->data_offset, page->data_size,
                                 page->data_tail};

    /* The acquire orders our reads of the records after the kernel's writes. The release orders
     * them before the kernel reuses the space. */
    uint64_t head = __atomic_load_n(&page->data_head, __ATOMIC_ACQUIRE);
    while (reader.at < head) {
        struct perf_record *record = record_read(&reader);
        if (record) {
            record->time_ns += sampler->time_offset_ns;
            enqueue(sampler, record);
        }
    }
    __atomic_store_n(&page->data_tail, head, __ATOMIC_RELEASE);
}

static void *drain_loop(void *argument)
{
    struct perf_sampler *sampler = argument;
    size_t count = sampler->ring_count;
    struct pollfd *fds = must(calloc(count + 1, sizeof *fds));
    for (size_t i = 0; i <= count; i++)
        fds[i] = (struct pollfd){i < count ? sampler->rings[i].fd : sampler->stop_fd, POLLIN};

    prctl(PR_SET_NAME, "prony-perf");
    while (TEMP_FAILURE_RETRY(poll(fds, count + 1, -1)) > 0 && !fds[count].revents) {
        pthread_mutex_lock(&sampler->lock);
        for (size_t i = 0; i < count; i++)
            if (fds[i].revents)
                drain_ring(sampler, &sampler->rings[i]);
        pthread_mutex_unlock(&sampler->lock);
    }
    free(fds);
    return NULL;
}

static int start_thread(struct perf_sampler *sampler)
{
    if ((sampler->stop_fd = eventfd(0, EFD_CLOEXEC)) < 0)
        return explain_failure(sampler, negative_errno());
    int error = pthread_create(&sampler->thread, NULL, drain_loop, sampler);
    if (!error)
        return 0;
    file_close(&sampler->stop_fd);
    return as_failure(error_set_system(-error, "cannot start a thread"));
}

int perf_sampler_open(const struct perf_sampler_options *options, struct perf_sampler **result)
{
    struct perf_sampler *sampler = must(malloc(sizeof *sampler));
    *sampler = (struct perf_sampler){.options = *options,
                                     .time_offset_ns = time_namespace_offset_ns(),
                                     .includes_kernel = true,
                                     .stop_fd = -1};
    pthread_mutex_init(&sampler->lock, NULL);

    int status;
    if ((status = open_rings(sampler)) < 0 ||
        (status = options->thread_count ? open_thread_events(sampler) : open_cpu_events(sampler)) <
            0 ||
        (status = start_thread(sampler)) < 0) {
        perf_sampler_close(sampler);
        return status;
    }
    *result = sampler;
    return 0;
}

void perf_sampler_close(struct perf_sampler *sampler)
{
    if (!sampler)
        return;
    if (sampler->stop_fd >= 0 && eventfd_write(sampler->stop_fd, 1) == 0)
        pthread_join(sampler->thread, NULL);
    file_close(&sampler->stop_fd);
    for (size_t i = 0; i < sampler->event_count; i++)
        close(sampler->events[i]);
    close_rings(sampler);
    for (size_t i = 0; i < sampler->queued.count; i++)
        free(sampler->queued.records[i]);
    pthread_mutex_destroy(&sampler->lock);
    free(sampler->queued.records);
    free(sampler->events);
    free(sampler->rings);
    free(sampler);
}

bool perf_sampler_includes_kernel(const struct perf_sampler *sampler)
{
    return sampler->includes_kernel;
}

static int by_time(const void *left, const void *right)
{
    const struct perf_record *const *a = left, *const *b = right;
    return ((*a)->time_ns > (*b)->time_ns) - ((*a)->time_ns < (*b)->time_ns);
}

/* Later records stay queued: an mmap record that they need may have reached a ring buffer after it
 * was drained. The caller holds the lock. */
static struct record_queue take_until(struct perf_sampler *sampler, int64_t until_ns)
{
    for (size_t i = 0; i < sampler->ring_count; i++)
        drain_ring(sampler, &sampler->rings[i]);

    struct record_queue all = sampler->queued, due = {.records = all.records};
    sampler->queued = (struct record_queue){0};
    sampler->queued_bytes = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (all.records[i]->time_ns <= until_ns)
            due.records[due.count++] = all.records[i];
        else
            enqueue(sampler, all.records[i]);
    }
    return due;
}

uint64_t perf_sampler_collect(struct perf_sampler *sampler, int64_t until_ns,
                              void (*take)(const struct perf_record *record, void *context),
                              void *context)
{
    pthread_mutex_lock(&sampler->lock);
    struct record_queue due = take_until(sampler, until_ns);
    uint64_t dropped = sampler->dropped;
    pthread_mutex_unlock(&sampler->lock);

    if (due.count > 0)
        qsort(due.records, due.count, sizeof *due.records, by_time);
    for (size_t i = 0; i < due.count; i++) {
        take(due.records[i], context);
        free(due.records[i]);
    }
    free(due.records);
    return dropped;
}
