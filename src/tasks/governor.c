#include "tasks/governor.h"

#include "base/sized_options.h"
#include "tasks/decision_writer.h"
#include "tasks/duty_cycle.h"
#include "tasks/governor_meters.h"
#include "tasks/power_cap.h"

#include <stdlib.h>

#define POLL_PERIOD    (50 * MILLISECOND)
#define PUBLISH_PERIOD (10 * MILLISECOND) /* the shortest time between updates */

struct worker_slot {
    size_t package;
    int core;
    bool chosen; /* scratch for choose_workers() */
    atomic_bool admitted, slowed;
};

struct package_state {
    unsigned workers;    /* bound to it; if none are bound, its allowed CPUs */
    bool under_pressure; /* set by high pressure, and cleared by low */
};

struct prony_governor {
    struct machine own_machine;
    const struct machine *machine;
    struct governor_meters view;
    struct power_cap cap;
    struct duty_cycle *duty_cycle;
    struct decision_writer writer;

    unsigned workers, running;
    bool bound;
    struct worker_slot *slots;
    struct package_state *packages;
    unsigned *package_limits;
    bool *core_active;

    struct policy_input input;
    struct governor_decisions decisions;
    bool unpublished;
    int64_t polled_ns, published_ns, counted_ns;
    double running_s, counted_s; /* worker-seconds and seconds since the last poll */

    struct policy policy; /* for prony_governor_update() */
    int64_t updated_ns;
};

static int check_options(unsigned workers, const unsigned *cpus,
                         const struct prony_governor_options *options)
{
    if (workers == 0 || workers > MAX_GOVERNED_WORKERS)
        return fail(-EINVAL, "a governor takes 1 to %d workers", MAX_GOVERNED_WORKERS);
    if (!(options->max_slowdown_pct >= 0 && options->max_slowdown_pct <= 100))
        return fail(-EINVAL, "the allowed slowdown must be between 0 and 100%%");
    if (!(options->power_cap_w >= 0 && isfinite(options->power_cap_w)))
        return fail(-EINVAL, "the power cap must be a positive number of watts");
    if (options->flags & ~(uint64_t)PRONY_GOVERNOR_DUTY_CYCLE)
        return fail(-EINVAL, "the options set a flag that this version of libprony lacks");
    if (options->flags && !cpus)
        return fail(-EINVAL, "the duty cycle needs the CPU that each worker is pinned to");
    return 0;
}

static int assign_slots(struct prony_governor *self, const unsigned *cpus)
{
    const struct machine *machine = self->machine;
    self->slots = calloc(self->workers, sizeof *self->slots);
    self->packages = calloc(machine->package_count, sizeof *self->packages);
    self->package_limits = calloc(machine->package_count, sizeof *self->package_limits);
    self->core_active = calloc(machine->core_count, sizeof *self->core_active);
    if (!self->slots || !self->packages || !self->package_limits || !self->core_active)
        return fail_no_memory();

    for (size_t i = 0; !cpus && i < machine->cpu_count; i++)
        self->packages[machine->cpus[i].package].workers += machine->cpus[i].allowed;
    for (unsigned i = 0; cpus && i < self->workers; i++) {
        const struct cpu *cpu = machine_cpu(machine, cpus[i]);
        if (!cpu)
            return fail(-EINVAL, "worker %u is on CPU %u, which is not online", i, cpus[i]);
        self->slots[i].package = (size_t)cpu->package;
        self->slots[i].core = cpu->core;
        self->packages[cpu->package].workers++;
    }
    return 0;
}

/* Parks the last workers first, and those of packages under pressure before any other. */
static void choose_workers(struct prony_governor *self, unsigned limit)
{
    unsigned *left = self->package_limits, running = self->workers;
    for (size_t i = 0; i < self->machine->package_count; i++)
        left[i] = self->bound ? self->packages[i].workers : self->workers;
    for (unsigned i = 0; i < self->workers; i++)
        self->slots[i].chosen = true;

    for (int anywhere = !self->bound; anywhere <= 1; anywhere++) {
        for (struct worker_slot *slot = self->slots + self->workers; --slot > self->slots;) {
            bool spare = self->packages[slot->package].under_pressure && left[slot->package] > 1;
            if (running > limit && slot->chosen && (anywhere || spare)) {
                slot->chosen = false;
                left[slot->package]--;
                running--;
            }
        }
    }
}

/* SMT siblings share a clock, so a core is slowed only when all its workers are parked. */
static void modulate(struct prony_governor *self)
{
    memset(self->core_active, 0, self->machine->core_count * sizeof *self->core_active);
    for (unsigned i = 0; i < self->workers; i++)
        self->core_active[self->slots[i].core] |= self->slots[i].chosen;
    for (unsigned i = 0; i < self->workers; i++) {
        struct worker_slot *slot = &self->slots[i];
        slot->slowed = duty_cycle_set(self->duty_cycle, i, !self->core_active[slot->core]);
    }
}

static void admit(struct prony_governor *self, unsigned limit)
{
    choose_workers(self, limit);
    if (self->duty_cycle)
        modulate(self);
    for (unsigned i = 0; i < self->workers; i++)
        atomic_store_explicit(&self->slots[i].admitted, self->slots[i].chosen,
                              memory_order_relaxed);
    self->running = limit;
}

static int configure(struct prony_governor *self, const unsigned *cpus,
                     const struct prony_governor_options *given)
{
    struct prony_governor_options options;
    int status;
    if ((status = sized_options_copy(&options, sizeof options, given)) < 0 ||
        (status = check_options(self->workers, cpus, &options)) < 0 ||
        (!self->machine && (status = machine_open(&self->own_machine)) < 0))
        return status;
    self->machine = self->machine ? self->machine : &self->own_machine;
    self->policy = policy_new(options.max_slowdown_pct > 0 ? options.max_slowdown_pct / 100
                                                           : DEFAULT_MAX_SLOWDOWN);
    self->cap = power_cap_new(options.power_cap_w, self->workers);

    size_t packages = cpus && self->machine->package_count > 1 ? self->machine->package_count : 0;
    if ((status = assign_slots(self, cpus)) < 0 ||
        (status = decision_writer_open(&self->writer, options.name ? options.name : "governor",
                                       options.directory, packages)) < 0 ||
        (status = governor_meters_open(&self->view, self->machine, options.directory)) < 0 ||
        (options.power_cap_w > 0 && (status = governor_meters_require_power(&self->view)) < 0))
        return status;
    if (options.flags & PRONY_GOVERNOR_DUTY_CYCLE)
        return duty_cycle_open(self->machine, cpus, self->workers, &self->duty_cycle);
    duty_cycle_recover();
    return 0;
}

int governor_open_on(const struct machine *machine, unsigned workers, const unsigned *cpus,
                     const struct prony_governor_options *options, struct prony_governor **result)
{
    struct prony_governor *self = malloc(sizeof *self);
    if (!self)
        return fail_no_memory();
    *self = (struct prony_governor){.machine = machine, .workers = workers, .bound = cpus != NULL};
    int status = configure(self, cpus, options);
    if (status < 0) {
        prony_governor_close(self);
        return status;
    }

    self->decisions = (struct governor_decisions){.workers = workers,
                                                  .limit = workers,
                                                  .slowdown = NAN,
                                                  .package_limits = self->package_limits};
    admit(self, workers);
    decision_writer_commit(&self->writer, &self->decisions);
    self->updated_ns = self->counted_ns = monotonic_ns();
    *result = self;
    return 0;
}

int prony_governor_open(unsigned workers, const unsigned *cpus,
                        const struct prony_governor_options *options,
                        struct prony_governor **governor)
{
    return governor_open_on(NULL, workers, cpus, options, governor);
}

void prony_governor_close(struct prony_governor *self)
{
    if (!self)
        return;
    duty_cycle_close(self->duty_cycle);
    decision_writer_close(&self->writer);
    governor_meters_close(&self->view);
    machine_close(&self->own_machine);
    free(self->slots);
    free(self->packages);
    free(self->package_limits);
    free(self->core_active);
    free(self);
}

struct policy governor_new_policy(const struct prony_governor *self)
{
    return policy_new(self->policy.max_slowdown);
}

/* Workers that are not bound may be in any package, so a cut applies to them all. */
static void read_pressure(struct prony_governor *self, double running)
{
    size_t package_count = self->machine->package_count;
    unsigned slots = 0, spare = 0;
    bool any_under_pressure = false;
    for (size_t i = 0; i < package_count; i++)
        slots += self->packages[i].workers;

    self->input.pressure = PRESSURE_UNKNOWN;
    for (size_t i = 0; i < package_count; i++) {
        struct package_state *package = &self->packages[i];
        if (package->workers == 0)
            continue;
        double here = self->bound ? self->package_limits[i] : running * package->workers / slots;
        enum pressure_level pressure =
            governor_meters_pressure(&self->view, i, fmax(1, fmin(here, running)));
        if (pressure != PRESSURE_MIXED)
            package->under_pressure = pressure > PRESSURE_MIXED;
        if (pressure > self->input.pressure)
            self->input.pressure = pressure;
        any_under_pressure |= package->under_pressure;
        spare += package->under_pressure ? package->workers - 1 : 0;
    }
    self->input.min_workers = !self->bound && any_under_pressure ? 1 : self->workers - spare;
}

static void poll_meters(struct prony_governor *self, int64_t now_ns)
{
    double running = self->counted_s > 0 ? self->running_s / self->counted_s : self->running;
    self->running_s = self->counted_s = 0;
    self->polled_ns = now_ns;
    self->unpublished = true;
    governor_meters_refresh(&self->view, now_ns);
    read_pressure(self, running);
    if (self->cap.cap_w > 0) {
        int64_t since_ns;
        double power_w = governor_meters_power_w(&self->view, &since_ns);
        power_cap_step(&self->cap, power_w, since_ns, (unsigned)lround(running), now_ns);
    }
}

static void count_time(struct prony_governor *self, int64_t now_ns)
{
    double seconds = fmax(0, seconds_of(now_ns - self->counted_ns));
    self->counted_ns = now_ns;
    self->counted_s += seconds;
    self->running_s += seconds * self->running;
    self->decisions.parked_s += seconds * (self->decisions.workers - self->running);
}

static void publish(struct prony_governor *self, const struct policy *policy, int64_t now_ns)
{
    struct governor_decisions *decisions = &self->decisions;
    self->unpublished |= decisions->limit != policy->committed;
    /* The temporary limit of a test is not published. */
    if (!self->unpublished || now_ns - self->published_ns < PUBLISH_PERIOD ||
        policy->limit != policy->committed)
        return;
    decisions->limit = policy->committed;
    decisions->pressure = self->input.pressure;
    decisions->slowdown = policy->committed < policy->input.max_workers ? policy->slowdown : NAN;
    decision_writer_commit(&self->writer, decisions);
    self->published_ns = now_ns;
    self->unpublished = false;
}

unsigned governor_decide(struct prony_governor *self, struct policy *policy, unsigned max_workers,
                         int64_t now_ns)
{
    count_time(self, now_ns);
    bool poll_due = now_ns - self->polled_ns >= POLL_PERIOD;
    if (poll_due)
        poll_meters(self, now_ns);

    max_workers = max_workers < self->workers ? max_workers : self->workers;
    self->decisions.workers = max_workers;
    self->input.max_workers = max_workers < self->cap.ceiling ? max_workers : self->cap.ceiling;
    unsigned limit = policy_limit(policy, self->input);
    if (poll_due || limit != self->running)
        admit(self, limit);
    publish(self, policy, now_ns);
    return limit;
}

void governor_count_changes(struct prony_governor *self, uint64_t cuts, uint64_t undos)
{
    self->decisions.cuts += cuts;
    self->decisions.undos += undos;
}

void governor_record(struct prony_governor *self, struct policy *policy, double work, int64_t ns)
{
    uint64_t cuts = policy->cuts, undos = policy->undos;
    policy_record(policy, work, ns);
    governor_count_changes(self, policy->cuts - cuts, policy->undos - undos);
}

void governor_pause(struct prony_governor *self, int64_t now_ns)
{
    count_time(self, now_ns);
    if (self->running != self->decisions.workers)
        admit(self, self->decisions.workers);
    /* The user's own limit may still keep some workers out. */
    for (unsigned i = 0; self->duty_cycle && i < self->workers; i++)
        self->slots[i].slowed = duty_cycle_set(self->duty_cycle, i, false);
}

unsigned prony_governor_update(struct prony_governor *self, double work)
{
    int64_t now_ns = monotonic_ns();
    governor_record(self, &self->policy, work, now_ns - self->updated_ns);
    self->updated_ns = now_ns;
    return governor_decide(self, &self->policy, self->workers, now_ns);
}

int prony_governor_admits(const struct prony_governor *self, unsigned worker)
{
    return worker < self->workers &&
           atomic_load_explicit(&self->slots[worker].admitted, memory_order_relaxed);
}

bool governor_slows(const struct prony_governor *self, unsigned worker)
{
    return self->slots[worker].slowed;
}
