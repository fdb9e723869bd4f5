#include "sampler/subject_locator.h"

#include "base/file.h"

/* How long an answer may be reused: to follow one thread, and to find the others. */
#define LONGEST_CHECK_GAP (60 * MILLISECOND)
#define LONGEST_SCAN_GAP  (400 * MILLISECOND)

/* /proc/stat counts in hundredths of a second. */
#define SHORTEST_BUSY_SPAN (50 * MILLISECOND)

int subject_locator_open(struct subject_locator *locator, const struct machine *machine,
                         const struct source_options *options)
{
    *locator = (struct subject_locator){machine, options, {NO_INDEX}, .stat_fd = -1};
    return cpu_times_open(&locator->times, machine);
}

void subject_locator_close(struct subject_locator *locator)
{
    file_close(&locator->stat_fd);
    cpu_times_close(&locator->times);
}

static bool is_stale(int64_t time_ns, int64_t elapsed_ns, int64_t longest_gap_ns)
{
    int64_t age_ns = monotonic_ns() - time_ns;
    return age_ns > elapsed_ns * 3 / 4 || age_ns > longest_gap_ns;
}

static void list_busy_cpus(struct subject_locator *locator)
{
    struct running_threads *running = &locator->running;
    const struct machine *machine = locator->machine;
    if (monotonic_ns() - locator->listed_ns < SHORTEST_BUSY_SPAN)
        return;
    locator->listed_ns = monotonic_ns();
    cpu_times_read(&locator->times);
    running->count = 0;
    for (size_t i = 0; i < machine->cpu_count && running->count < MAX_SCANNED_THREADS; i++)
        if (cpu_is_busy(&locator->times.cpus[i]))
            running->items[running->count++] = (struct running_thread){.cpu = machine->cpus[i].id};
}

static void scan(struct subject_locator *locator)
{
    const struct source_options *options = locator->options;
    if (!locator->tree_is_large)
        locator->tree_is_large = !running_threads_scan(
            options->pid, options->subject == SUBJECT_COMMAND, &locator->running);
    if (locator->tree_is_large)
        list_busy_cpus(locator);
    file_close(&locator->stat_fd);
    locator->scanned_ns = monotonic_ns();
}

/* Brings one thread's CPU up to date. Returns false if it has stopped running. */
static bool check(struct subject_locator *locator, struct running_thread *thread)
{
    if (locator->running.count > 1)
        file_close(&locator->stat_fd);
    if (locator->stat_fd < 0)
        locator->stat_fd = thread_stat_open(thread->id);
    int cpu = thread_running_cpu(locator->stat_fd);
    thread->cpu = (unsigned)cpu;
    return cpu >= 0;
}

static struct subject_location location_of(const struct subject_locator *locator)
{
    const struct running_threads *running = &locator->running;
    const struct machine *machine = locator->machine;
    const struct cpu *chosen =
        running->count ? machine_cpu(machine, running->items[locator->turn % running->count].cpu)
                       : NULL;
    struct subject_location location = {chosen ? (int)(chosen - machine->cpus) : NO_INDEX};
    for (size_t i = 0; chosen && i < running->count; i++) {
        const struct cpu *cpu = machine_cpu(machine, running->items[i].cpu);
        size_t first = 0;
        while (running->items[first].cpu != running->items[i].cpu)
            first++;
        location.cpu_count += first == i;
        location.uses_sibling |= cpu && cpu != chosen && cpu->core == chosen->core;
    }
    return location;
}

struct subject_location subject_locate(struct subject_locator *locator, int64_t elapsed_ns,
                                       bool doubted)
{
    struct running_threads *running = &locator->running;
    if (running->count > 0 && !doubted &&
        !is_stale(locator->checked_ns, elapsed_ns, LONGEST_CHECK_GAP))
        return locator->location;

    locator->turn++;
    if (running->count == 0 || locator->tree_is_large ||
        is_stale(locator->scanned_ns, elapsed_ns, LONGEST_SCAN_GAP) ||
        !check(locator, &running->items[locator->turn % running->count]))
        scan(locator);
    locator->checked_ns = monotonic_ns();
    return locator->location = location_of(locator);
}
