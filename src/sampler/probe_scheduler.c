#include "sampler/probe_scheduler.h"

#include "base/futex.h"
#include "machine/cpu_list.h"
#include "sampler/probe_set.h"
#include "sampler/subject_locator.h"
#include "source/common/probe_budget.h"

#include <stdlib.h>
#include <sys/prctl.h>

enum { EDGE_ATTEMPTS = 3 };

/* Visiting the busy CPUs. A visit waits its turn there, so a large machine takes several frames. */
enum { VISITS_PER_TOUR = 16, TOURS_PER_REVISIT = 8 };
#define SHARE_PER_CPU 0.001 /* with the memory probe's share, 0.2% for each CPU probed */

/* Following a subject. A command that ends before the first visit pays for no set-up. */
enum { VISITS_PER_REVISIT = 8 };
#define FIRST_VISIT  (2500 * MICROSECOND)
#define SHORTEST_GAP (3 * MILLISECOND)
#define DENSE_PHASE  (500 * MILLISECOND)
#define DENSE_SHARE  0.0075 /* of one CPU */
#define LATER_SHARE  0.001

struct probe_scheduler {
    struct probe_set set;
    const struct source_options *options;
    pthread_mutex_t *lock;
    int64_t due_ns;
    size_t turns;        /* tours, or visits to a subject */
    bool revisit_is_due; /* to the CPU that the thread is on */

    struct cpu_times times;
    struct probe_budget budget;
    size_t next_cpu;

    struct subject_locator locator;
    struct subject_location location; /* at the last visit */
    int pinned_cpu;
    int64_t tick_ns, slack_ns;
    int64_t start_ns, accounted_ns;
    int64_t paid_until_ns, used_ns; /* the thread's CPU time, and when its share has covered that */
};

int probe_scheduler_open(const struct machine *machine, const struct source_options *options,
                         pthread_mutex_t *lock, struct probe_scheduler **result)
{
    struct probe_scheduler *self = *result = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory();
    self->options = options;
    self->lock = lock;
    self->tick_ns = kernel_tick_ns();
    int status = options->probe_subject ? subject_locator_open(&self->locator, machine, options)
                                        : cpu_times_open(&self->times, machine);
    return status < 0 ? status : probe_set_open(&self->set, machine);
}

void probe_scheduler_close(struct probe_scheduler *self)
{
    if (!self)
        return;
    if (self->options->probe_subject)
        subject_locator_close(&self->locator);
    else
        cpu_times_close(&self->times);
    probe_set_close(&self->set);
    free(self);
}

int probe_scheduler_add(struct probe_scheduler *self, const struct probe *probe, void *state)
{
    return probe_set_add(&self->set, probe, state);
}

int64_t probe_scheduler_due(const struct probe_scheduler *self)
{
    return self->due_ns;
}

/* Visiting the busy CPUs ---------------------------------------------------------------------- */

static bool is_on_tour(const struct probe_scheduler *self, size_t cpu)
{
    const struct cpu_time *time = &self->times.cpus[cpu];
    return time->known && (cpu_is_busy(time) || self->options->probe_idle_cpus) &&
           probe_set_covers(&self->set, cpu);
}

static void tour_busy_cpus(struct probe_scheduler *self)
{
    size_t cpu_count = self->set.machine->cpu_count, due = 0;
    for (size_t i = 0; i < cpu_count; i++)
        due += is_on_tour(self, i);
    if (!probe_budget_allows(&self->budget, monotonic_ns(),
                             SHARE_PER_CPU * (double)(due ? due : 1)))
        return;
    if (due == 0) {
        probe_set_visit_here(&self->set, false);
        return;
    }

    /* Start where the last tour ended, which saves a move, unless some were left out then. */
    size_t visits = due < VISITS_PER_TOUR ? due : VISITS_PER_TOUR;
    if (visits < due)
        self->next_cpu = (self->next_cpu + 1) % cpu_count;
    bool revisit = self->set.needs_revisits && self->turns++ % TOURS_PER_REVISIT == 0;
    for (size_t i = self->next_cpu; visits > 0; i = (i + 1) % cpu_count) {
        if (!is_on_tour(self, i))
            continue;
        self->next_cpu = i;
        visits--;
        if (!probe_set_move(&self->set, i))
            continue;
        probe_set_visit(&self->set, (struct probe_visit){i, .revisit_follows = revisit && !visits});
        probe_set_account(&self->set, i, VISIT_WEIGHT);
    }
    if (revisit)
        self->due_ns = monotonic_ns() + REVISIT_DELAY;
}

static void account_busy_cpus(struct probe_scheduler *self)
{
    for (size_t i = 0; i < self->set.machine->cpu_count; i++)
        if (self->times.cpus[i].known)
            probe_set_account(&self->set, i, (int64_t)self->times.cpus[i].busy_us * MICROSECOND);
}

static void end_tour(struct probe_scheduler *self)
{
    self->due_ns = NO_DEADLINE;
    pthread_mutex_lock(self->lock);
    probe_set_visit_here(&self->set, false);
    pthread_mutex_unlock(self->lock);
}

/* Following a subject ------------------------------------------------------------------------- */

/* The last visit stands for the subject's time until then, on all its CPUs. */
static void account_subject(struct probe_scheduler *self, int64_t until_ns)
{
    struct subject_location location = self->location;
    if (location.cpu != NO_INDEX && until_ns > self->accounted_ns)
        probe_set_account(&self->set, (size_t)location.cpu,
                          (until_ns - self->accounted_ns) * (int64_t)location.cpu_count);
    self->accounted_ns = until_ns;
}

/* In a VM, a timer interrupt costs as much as a visit does. With a slack of more than a tick, the
 * thread wakes with the tick that a busy CPU takes anyway. */
static void wake_with_tick(struct probe_scheduler *self, bool with_tick)
{
    int64_t slack_ns = with_tick ? self->tick_ns + self->tick_ns / 4 : 1;
    if (slack_ns != self->slack_ns)
        prctl(PR_SET_TIMERSLACK, (unsigned long)slack_ns);
    self->slack_ns = slack_ns;
}

static struct subject_location move_to_subject(struct probe_scheduler *self)
{
    /* An idle CPU has no tick, so a late wake-up suggests that the subject has left this one. */
    int64_t now_ns = monotonic_ns();
    bool may_have_left = self->slack_ns < self->tick_ns || now_ns - self->due_ns >= self->slack_ns;
    struct subject_location location =
        subject_locate(&self->locator, now_ns - self->start_ns, may_have_left);
    if (location.cpu == NO_INDEX || location.cpu == self->pinned_cpu)
        return location;
    if (probe_set_covers(&self->set, (size_t)location.cpu) &&
        probe_set_move(&self->set, (size_t)location.cpu))
        self->pinned_cpu = location.cpu;
    else
        location.cpu = NO_INDEX;
    return location;
}

/* Visits are as frequent as their cost allows, and frequent enough for a short run in any case. */
static int64_t next_visit_ns(struct probe_scheduler *self, int64_t now_ns)
{
    int64_t elapsed_ns = now_ns - self->start_ns, used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    bool is_dense = (elapsed_ns < DENSE_PHASE || self->options->probe_densely) &&
                    self->location.cpu != NO_INDEX;
    if (self->turns > 1) /* the set-up seldom runs on the subject's CPU */
        self->paid_until_ns +=
            (int64_t)((double)(used_ns - self->used_ns) / (is_dense ? DENSE_SHARE : LATER_SHARE));
    self->used_ns = used_ns;
    if (self->revisit_is_due)
        return now_ns + REVISIT_DELAY;

    /* A debt is spread over several gaps, so that one costly scan leaves no hole. */
    self->paid_until_ns = self->paid_until_ns > now_ns ? self->paid_until_ns : now_ns;
    int64_t gap_ns = (self->paid_until_ns - now_ns) / 3;
    gap_ns = gap_ns < elapsed_ns / 2 ? gap_ns : elapsed_ns / 2;
    return now_ns + (gap_ns > SHORTEST_GAP ? gap_ns : SHORTEST_GAP);
}

static void visit_subject(struct probe_scheduler *self)
{
    if (self->turns == 0)
        request_short_time_slice();
    struct subject_location location =
        self->revisit_is_due ? self->location : move_to_subject(self);
    self->revisit_is_due = self->set.needs_revisits && location.cpu != NO_INDEX &&
                           !self->revisit_is_due && self->turns % VISITS_PER_REVISIT == 0;

    pthread_mutex_lock(self->lock);
    int64_t now_ns = monotonic_ns();
    if (self->turns++ > 0) /* the time between two visits is shared between them */
        account_subject(self, (self->accounted_ns + now_ns) / 2);
    self->location = location;
    if (location.cpu == NO_INDEX)
        probe_set_visit_here(&self->set, true);
    else
        probe_set_visit(&self->set, (struct probe_visit){
                                        .cpu = (size_t)location.cpu,
                                        .revisit_follows = self->revisit_is_due,
                                        .subject_uses_sibling = location.uses_sibling,
                                    });
    account_subject(self, now_ns);
    pthread_mutex_unlock(self->lock);
    self->due_ns = next_visit_ns(self, now_ns);
    wake_with_tick(self, !self->revisit_is_due && now_ns - self->start_ns > self->tick_ns);
}

/* Both ---------------------------------------------------------------------------------------- */

static void restart(struct probe_scheduler *self)
{
    self->start_ns = self->accounted_ns = self->paid_until_ns = monotonic_ns();
    self->due_ns = self->options->probe_subject ? self->start_ns + FIRST_VISIT : NO_DEADLINE;
    self->location.cpu = self->pinned_cpu = NO_INDEX;
    self->turns = 0;
    self->slack_ns = 0;
    self->revisit_is_due = false;
}

void probe_scheduler_before_frame(struct probe_scheduler *self, enum edge edge)
{
    bool follows = self->options->probe_subject;
    if (edge == EDGE_FIRST)
        restart(self);
    if (!follows && cpu_times_read(&self->times) < 0)
        return;

    if (edge == EDGE_NONE && !follows)
        tour_busy_cpus(self);
    /* A measurement too short for a visit gets one as it ends. */
    for (int i = 0; edge == EDGE_LAST && !self->set.has_read && i < EDGE_ATTEMPTS; i++)
        probe_set_visit_here(&self->set, follows);

    if (follows)
        account_subject(self, monotonic_ns());
    else
        account_busy_cpus(self);
}

void probe_scheduler_visit(struct probe_scheduler *self)
{
    if (self->options->probe_subject)
        visit_subject(self);
    else
        end_tour(self);
}
