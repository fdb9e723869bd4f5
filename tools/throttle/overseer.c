#include "throttle/overseer.h"

#include "base/clock.h"
#include "base/text.h"
#include "tasks/governor.h"

#include <signal.h>

#define LOOK_PERIOD (50 * MILLISECOND)

struct watch {
    struct prony_governor *governor;
    unsigned workers;

    /* As they were at the last look. */
    const struct roster_row *row;
    int64_t calls;
    unsigned cuts, undos;
};

static unsigned between(unsigned value, unsigned least, unsigned most)
{
    return value < least ? least : value > most ? most : value;
}

/* Gives false once it is time to stop. A ring after `bell` was read ends the sleep at once. */
static bool doze(struct overseer *self, unsigned bell, int64_t ns)
{
    struct timespec timeout = timespec_of(ns);
    if (!self->stopping)
        syscall(SYS_futex, &self->roster->bell, FUTEX_WAIT, bell, &timeout, NULL, 0);
    return !self->stopping;
}

/* The region's policy lives in another process, so the governor is shown a likeness of it. */
static struct outlook consult(const struct watch *watch, int64_t now_ns)
{
    struct policy likeness = governor_new_policy(watch->governor);
    unsigned most = likeness.outlook.most = between(watch->row->most, 1, watch->workers);
    likeness.limit = likeness.settled = between(watch->row->team, 1, most);
    likeness.slowdown = watch->row->slowdown;
    governor_decide(watch->governor, &likeness, most, now_ns);
    return likeness.outlook;
}

static void look(struct overseer *self, struct watch *watch)
{
    struct roster *roster = self->roster;
    const struct roster_row *row = &roster->rows[roster->latest % ROSTER_ROWS];
    int64_t now_ns = monotonic_ns(), calls = row->tallies[TALLY_CALLS];
    bool at_work = row != watch->row || calls != watch->calls || row->steered;
    watch->row = row;
    watch->calls = calls;

    unsigned cuts = roster->cuts, undos = roster->undos;
    governor_count_moves(watch->governor, cuts - watch->cuts, undos - watch->undos);
    watch->cuts = cuts;
    watch->undos = undos;

    /* The meters of a serial phase say nothing of the regions, which keep their last outlook. */
    struct outlook outlook = consult(watch, now_ns);
    if (at_work) {
        roster->fewest = outlook.fewest;
        roster->pressure = outlook.pressure;
        self->highest = outlook.pressure > self->highest ? outlook.pressure : self->highest;
    } else {
        governor_pause(watch->governor, now_ns);
    }
    roster->outlook_ns = now_ns;
}

static void *oversee(void *context)
{
    struct overseer *self = context;
    for (unsigned bell; bell = self->roster->bell, !self->roster->claimed;)
        if (!doze(self, bell, SECOND))
            return NULL;

    struct watch watch = {0};
    for (size_t i = 0; i < self->machine->cpu_count; i++)
        watch.workers += self->machine->cpus[i].allowed;
    watch.workers = between(watch.workers, 1, MAX_GOVERNED_WORKERS);
    struct prony_governor_options options = {.size = sizeof options, .name = "throttle"};
    if (governor_open_on(self->machine, watch.workers, NULL, &options, &watch.governor) < 0) {
        text_copy(self->failure, sizeof self->failure, error_text());
        return NULL;
    }
    do
        look(self, &watch);
    while (doze(self, self->roster->bell, LOOK_PERIOD));
    prony_governor_close(watch.governor);
    return NULL;
}

int overseer_start(struct overseer *self, const struct machine *machine, struct roster *roster)
{
    *self = (struct overseer){.machine = machine, .roster = roster};
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    int error = pthread_create(&self->thread, NULL, oversee, self);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return error ? as_failure(error_set_system(-error, "cannot start the governor")) : 0;
}

void overseer_stop(struct overseer *self)
{
    self->stopping = true;
    roster_ring(self->roster);
    pthread_join(self->thread, NULL);
}
