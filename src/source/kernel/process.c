/* What a process and its descendants use over time. Processes come and go, so this source alone
 * opens files as it samples. */
#include "base/cpu_budget.h"
#include "base/number.h"
#include "machine/process_tree.h"
#include "source/source.h"

/* Shares of a CPU. A large tree gets fewer frames, and its threads are scanned less often. */
#define READ_BUDGET 0.005
#define SCAN_BUDGET 0.005

/* How far ahead of its budget a burst of work may run. */
#define BURST (2 * SECOND)

struct process_source_state {
    struct tree_usage first, highest;
    uint64_t first_clock_ns, cpu_us, user_us;
    int64_t read_due_ns, scan_due_ns;
    struct slot *cpu, *user, *system, *faults, *switches, *read, *written;
    struct slot *peak, *peak_total, *peak_process;
};

static int process_open(struct source_context *context, void *state)
{
    struct process_source_state *self = state;
    const struct source_options *options = context->options;
    if (!options->tree || (options->subject == SUBJECT_COMMAND && !options->follow_command))
        return 0;

    struct scope scope = SCOPE(CMD, 0);
    self->cpu = declare_counter(context, scope, "cpu_s", 1e-6);
    self->user = declare_counter(context, scope, "user_s", 1e-6);
    self->system = declare_counter(context, scope, "system_s", 1e-6);
    self->faults = declare_counter(context, scope, "page_faults", 1);
    self->peak = declare_gauge(context, scope, "peak_rss_bytes");
    slot_note(self->peak, "sampled");
    if (options->subject != SUBJECT_CGROUP) /* perf counts those */
        self->switches = declare_counter(context, scope, "context_switches", 1);
    if (process_tree_clock_status(options->tree) < 0)
        slot_note(self->cpu, "may lack children that detach or are not waited for");
    slot_note(self->switches, "sampled");
    if (options->subject == SUBJECT_COMMAND)
        return 0;

    self->peak_total = declare_gauge(context, scope, "peak_memory_bytes");
    self->peak_process = declare_gauge(context, scope, "peak_process_rss_bytes");
    self->read = declare_counter(context, scope, "read_bytes", 1);
    self->written = declare_counter(context, scope, "write_bytes", 1);
    slot_note(self->peak_total, "sampled");
    slot_note(self->peak_process, "sampled");
    return 0;
}

/* A child that ends during a read is missed once, and then found in its parent's totals. */
static uint64_t raise_to(uint64_t *highest, uint64_t total)
{
    uint64_t gain = rise(*highest, total);
    *highest += gain;
    return gain;
}

/* The task clock sees every child, but not the kernel's work to end one, so the larger total is the
 * truer. It does not tell user from system time; the processes that were seen give that ratio. */
static void add_cpu_time(struct process_source_state *self, const struct tree_usage *usage,
                         uint64_t clock_ns)
{
    struct tree_usage *highest = &self->highest;
    raise_to(&highest->user_ticks, rise(self->first.user_ticks, usage->user_ticks));
    raise_to(&highest->system_ticks, rise(self->first.system_ticks, usage->system_ticks));
    uint64_t gain_us = raise_to(&self->cpu_us, rise(self->first.cpu_ns, usage->cpu_ns) / 1000) +
                       raise_to(&self->cpu_us, rise(self->first_clock_ns, clock_ns) / 1000);

    double ticks = (double)(highest->user_ticks + highest->system_ticks);
    double user_share = ticks > 0 ? (double)highest->user_ticks / ticks : 1;
    uint64_t user_gain_us = rise(self->user_us, (uint64_t)(user_share * (double)self->cpu_us));
    user_gain_us = user_gain_us < gain_us ? user_gain_us : gain_us;
    self->user_us += user_gain_us;

    slot_add(self->cpu, gain_us);
    slot_add(self->user, user_gain_us);
    slot_add(self->system, gain_us - user_gain_us);
}

static void add_io(struct process_source_state *self, const struct tree_usage *usage)
{
    if (usage->io_is_hidden)
        return;
    struct io_bytes *first = &self->first.io, *highest = &self->highest.io;
    slot_add(self->read, raise_to(&highest->read, rise(first->read, usage->io.read)));
    slot_add(self->written, raise_to(&highest->written, rise(first->written, usage->io.written)));
}

static void process_sample(struct source_context *context, void *state)
{
    struct process_source_state *self = state;
    struct process_tree *tree = context->options->tree;
    bool is_edge = context->edge != EDGE_NONE;
    if (!is_edge && context->now_ns < self->read_due_ns) {
        context->now_ns = 0;
        return;
    }

    struct tree_usage usage;
    bool scans = is_edge || context->now_ns >= self->scan_due_ns;
    int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    int status = process_tree_read(tree, scans, &usage);
    uint64_t task_clock_ns = process_tree_clock_ns(tree);
    int64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    if (scans)
        cpu_budget_charge(&self->scan_due_ns, context->now_ns, cost_ns, SCAN_BUDGET, BURST);
    else
        cpu_budget_charge(&self->read_due_ns, context->now_ns, cost_ns, READ_BUDGET, BURST);

    if (context->edge == EDGE_FIRST) {
        self->first = usage;
        self->first_clock_ns = task_clock_ns;
        process_tree_reset_activity(tree);
    }
    if (status < 0)
        return;
    struct tree_usage *first = &self->first, *highest = &self->highest;
    add_cpu_time(self, &usage, task_clock_ns);
    slot_add(self->faults,
             raise_to(&highest->page_faults, rise(first->page_faults, usage.page_faults)));
    slot_add(self->switches, raise_to(&highest->context_switches,
                                      rise(first->context_switches, usage.context_switches)));
    raise_to(&highest->resident_bytes, usage.resident_bytes);
    add_io(self, &usage);
    if (highest->resident_bytes == 0)
        return;
    struct tree_activity activity = process_tree_activity(tree);
    slot_set(self->peak, (double)highest->resident_bytes);
    slot_set(self->peak_total, (double)activity.peak_bytes);
    slot_set(self->peak_process, (double)activity.peak_process_bytes);
}

const struct source process_source = {
    .name = "proc-pid",
    .summary = "a running process tree's time and memory, for stat --pid",
    .supplies = "",
    .silence = "the process had ended, or it and its descendants had over 16,384 threads",
    .speed = SOURCE_SLOW,
    .shortest_period_ns = 100 * MILLISECOND,
    .state_size = sizeof(struct process_source_state),
    .open = process_open,
    .sample = process_sample,
};
