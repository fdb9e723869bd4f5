/* What a running process and its descendants use, for `stat --pid`. Threads come and go, so this
 * source alone opens files as it samples. */
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "machine/process_tree.h"
#include "source/source.h"

#include <stdlib.h>
#include <unistd.h>

/* Of /proc/PID/stat, counted from 1 as proc(5) does. Each time or count has a twin that totals
 * the children that the process has waited for. */
enum {
    FIELD_STATE = 3,
    FIELD_MINOR_FAULTS = 10,
    FIELD_MAJOR_FAULTS = 12,
    FIELD_USER = 14,
    FIELD_SYSTEM,
    FIELD_CHILD_USER,
    FIELD_CHILD_SYSTEM,
    FIELD_RESIDENT_PAGES = 24,
    FIELD_COUNT
};

struct usage {
    uint64_t user_ticks, system_ticks, faults, resident_pages;
};

struct thread_switches {
    pid_t thread;
    uint64_t count;
};

struct process {
    struct thread_id *threads;
    struct thread_switches *before, *now; /* sorted by thread */
    size_t before_count;
    struct usage highest;
    struct follower cpu, user, system, faults;
    struct slot *switches, *peak;
};

static int process_open(struct source_context *context, void *state)
{
    struct process *self = state;
    if (context->options->subject != SUBJECT_PROCESS)
        return 0;
    self->threads = calloc(MAX_TREE_THREADS, sizeof *self->threads);
    self->before = calloc(MAX_TREE_THREADS, sizeof *self->before);
    self->now = calloc(MAX_TREE_THREADS, sizeof *self->now);
    if (!self->threads || !self->before || !self->now)
        return fail_no_memory();

    struct scope scope = SCOPE(CMD, 0);
    self->cpu.slot = declare_counter(context, scope, "cpu_s", 1e-6);
    self->user.slot = declare_counter(context, scope, "user_s", 1e-6);
    self->system.slot = declare_counter(context, scope, "system_s", 1e-6);
    self->faults.slot = declare_counter(context, scope, "page_faults", 1);
    self->switches = declare_counter(context, scope, "context_switches", 1);
    self->peak = declare_gauge(context, scope, "peak_rss_bytes");
    slot_note(self->switches, "sampled");
    slot_note(self->peak, "sampled");
    return 0;
}

static void add_usage(struct usage *usage, pid_t process)
{
    char path[64], text[2048];
    text_format(path, sizeof path, "/proc/%d/stat", process);
    path_read_text(path, text, sizeof text);
    char *rest = strrchr(text, ')'); /* the name before it may hold anything */
    if (!rest || rest[1] != ' ')
        return;

    uint64_t fields[FIELD_COUNT] = {0};
    rest += 2;
    for (size_t i = FIELD_STATE; rest && i < FIELD_COUNT; i++)
        parse_u64(strsep(&rest, " "), &fields[i]);
    usage->user_ticks += fields[FIELD_USER] + fields[FIELD_CHILD_USER];
    usage->system_ticks += fields[FIELD_SYSTEM] + fields[FIELD_CHILD_SYSTEM];
    usage->faults += fields[FIELD_MINOR_FAULTS] + fields[FIELD_MINOR_FAULTS + 1] +
                     fields[FIELD_MAJOR_FAULTS] + fields[FIELD_MAJOR_FAULTS + 1];
    usage->resident_pages += fields[FIELD_RESIDENT_PAGES];
}

static bool read_switches(struct thread_id id, uint64_t *count)
{
    char path[64], text[8192];
    uint64_t voluntary, forced;
    text_format(path, sizeof path, "/proc/%d/task/%d/status", id.process, id.thread);
    path_read_text(path, text, sizeof text);
    if (!field_u64(text, "voluntary_ctxt_switches", &voluntary) ||
        !field_u64(text, "nonvoluntary_ctxt_switches", &forced))
        return false;
    *count = voluntary + forced;
    return true;
}

static int compare_threads(const void *a, const void *b)
{
    return ((const struct thread_switches *)a)->thread -
           ((const struct thread_switches *)b)->thread;
}

/* The kernel keeps this count only for living threads, so each one's rise is taken separately. */
static uint64_t new_switches(struct process *self, size_t thread_count)
{
    uint64_t sum = 0;
    size_t count = 0;
    for (size_t i = 0; i < thread_count; i++) {
        struct thread_switches now = {.thread = self->threads[i].thread};
        if (!read_switches(self->threads[i], &now.count))
            continue;
        const struct thread_switches *before =
            bsearch(&now, self->before, self->before_count, sizeof now, compare_threads);
        sum += rise(before ? before->count : 0, now.count);

        size_t place = count++; /* they come nearly in order */
        for (; place > 0 && self->now[place - 1].thread > now.thread; place--)
            self->now[place] = self->now[place - 1];
        self->now[place] = now;
    }
    memcpy(self->before, self->now, count * sizeof *self->now);
    self->before_count = count;
    return sum;
}

static void process_sample(struct source_context *context, void *state)
{
    struct process *self = state;
    ssize_t count = process_tree_threads(context->options->pid, self->threads, MAX_TREE_THREADS);
    if (count <= 0)
        return;

    struct usage usage = {0}, *highest = &self->highest;
    for (ssize_t i = 0; i < count; i++)
        if (self->threads[i].thread == self->threads[i].process)
            add_usage(&usage, self->threads[i].process);

    /* A child that ends during the walk is missed once, and then found in its parent's totals. */
    highest->user_ticks += rise(highest->user_ticks, usage.user_ticks);
    highest->system_ticks += rise(highest->system_ticks, usage.system_ticks);
    highest->faults += rise(highest->faults, usage.faults);
    highest->resident_pages += rise(highest->resident_pages, usage.resident_pages);

    uint64_t tick_us = 1000000 / (uint64_t)sysconf(_SC_CLK_TCK);
    follow(&self->user, highest->user_ticks * tick_us);
    follow(&self->system, highest->system_ticks * tick_us);
    follow(&self->cpu, (highest->user_ticks + highest->system_ticks) * tick_us);
    follow(&self->faults, highest->faults);
    slot_set(self->peak, (double)highest->resident_pages * (double)sysconf(_SC_PAGESIZE));
    uint64_t switches = new_switches(self, (size_t)count);
    slot_add(self->switches, context->edge == EDGE_FIRST ? 0 : switches);
}

static void process_close(void *state)
{
    struct process *self = state;
    free(self->threads);
    free(self->before);
    free(self->now);
}

const struct source process_source = {
    .name = "proc-pid",
    .summary = "a running process tree's time and memory, for stat --pid",
    .supplies = "",
    .silence = "the process was reaped before it had used a tick",
    .pace = PACE_SLOW,
    .shortest_period_ns = 100 * MILLISECOND,
    .state_size = sizeof(struct process),
    .open = process_open,
    .sample = process_sample,
    .close = process_close,
};
