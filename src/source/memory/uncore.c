/* Memory traffic and concurrency, L3 misses and traffic between packages, from the uncore PMUs. */
#include "machine/uncore.h"
#include "base/clock.h"
#include "base/number.h"
#include "source/common/perf_events.h"
#include "source/source.h"

#include <stdlib.h>
#include <sys/param.h>

/* Reading a unit may interrupt a CPU, and a large server has hundreds. */
#define PERIOD_FOR_A_UNIT (500 * MICROSECOND)

/* Each quantity's counter, and a meter that is made from it. */
static const struct {
    const char *counter, *derived;
} meters[UNCORE_QUANTITIES] = {
    [BYTES_READ] = {"mem_read_bytes", "mem_bytes"},
    [BYTES_WRITTEN] = {"mem_write_bytes", "mem_bytes"},
    [BYTES_MOVED] = {"mem_bytes", "mem_bytes"},
    [QUEUE_OCCUPANCY] = {"mem_wait_s", "mem_concurrency"},
    [QUEUE_TICKS] = {"mem_wait_s", "mem_concurrency"},
    [L3_MISSES] = {"misses", "misses"},
    [LINK_BYTES] = {"link_bytes", "link_bytes"},
};

/* The sum of one quantity over the units of one package or cache. */
struct quantity_total {
    struct slot *slot;
    size_t terms;     /* events that are counting */
    int status;       /* of an event that is not, without which the sum would read low */
    bool known;       /* in this sample, every term is */
    uint64_t held;    /* counted, but not yet published */
    uint64_t excess;  /* the part of that which was counted twice */
    int64_t since_ns; /* when it was last published */
};

struct uncore_state {
    struct uncore uncore;
    enum scope_kind scopes[UNCORE_QUANTITIES];
    struct quantity_total (*places)[UNCORE_QUANTITIES]; /* by the index of the scope */
    size_t place_count;
    bool has_moved;
};

static bool is_queue_quantity(enum uncore_quantity quantity)
{
    return quantity == QUEUE_OCCUPANCY || quantity == QUEUE_TICKS;
}

/* The meter that a user would ask for. */
static const char *name_of(enum uncore_quantity quantity)
{
    return is_queue_quantity(quantity) ? meters[quantity].derived : meters[quantity].counter;
}

static unsigned place_of(const struct cpu *cpu, enum scope_kind kind)
{
    if (kind == SCOPE_SYSTEM)
        return 0;
    return (unsigned)(kind == SCOPE_L3CACHE ? cpu->l3cache : cpu->package);
}

static bool is_wanted(const struct source_context *context, const struct uncore_state *self,
                      const char *name)
{
    for (size_t i = 0; i < self->place_count; i++)
        if (meter_is_wanted(context, SCOPE(PACKAGE, i), name) ||
            meter_is_wanted(context, SCOPE(L3CACHE, i), name))
            return true;
    return false;
}

static bool is_worth_counting(const struct source_context *context, const struct uncore_state *self,
                              enum uncore_quantity quantity)
{
    const struct uncore_recipe *const *recipes = self->uncore.recipes;
    bool has_queues = recipes[QUEUE_OCCUPANCY] && recipes[QUEUE_TICKS];
    if (!recipes[quantity] || (is_queue_quantity(quantity) && !has_queues) ||
        (quantity == BYTES_MOVED && recipes[BYTES_READ] && recipes[BYTES_WRITTEN]) ||
        (quantity == LINK_BYTES && context->machine->package_count == 1))
        return false;
    return is_wanted(context, self, meters[quantity].counter) ||
           is_wanted(context, self, meters[quantity].derived);
}

static bool has_unit_in(const struct uncore *uncore, enum uncore_quantity quantity,
                        struct scope scope)
{
    for (size_t i = 0; i < uncore->unit_count; i++) {
        const struct uncore_unit *unit = &uncore->units[i];
        for (size_t event = 0; event < unit->event_count; event++)
            if (unit->quantities[event] == quantity &&
                place_of(unit->cpu, scope.kind) == scope.index)
                return true;
    }
    return false;
}

static bool has_unit_in_each(const struct uncore *uncore, enum uncore_quantity quantity,
                             enum scope_kind kind, size_t count)
{
    for (unsigned i = 0; i < count; i++)
        if (!has_unit_in(uncore, quantity, (struct scope){kind, i}))
            return false;
    return count > 0;
}

/* Where some cache or package has no unit of its own, a unit must be counting for several. */
static enum scope_kind narrowest_scope(const struct uncore *uncore, enum uncore_quantity quantity)
{
    const struct machine *machine = uncore->machine;
    bool all_have_l3 = true;
    for (size_t i = 0; i < machine->cpu_count; i++)
        all_have_l3 &= machine->cpus[i].l3cache != NO_INDEX;

    if (uncore->recipes[quantity]->unplaced && machine->package_count > 1)
        return SCOPE_SYSTEM;
    if (quantity == L3_MISSES && all_have_l3 &&
        has_unit_in_each(uncore, quantity, SCOPE_L3CACHE, machine->l3cache_count))
        return SCOPE_L3CACHE;
    return has_unit_in_each(uncore, quantity, SCOPE_PACKAGE, machine->package_count) ? SCOPE_PACKAGE
                                                                                     : SCOPE_SYSTEM;
}

static struct quantity_total *total_of(const struct uncore_state *self,
                                       const struct uncore_unit *unit, size_t event)
{
    enum uncore_quantity quantity = unit->quantities[event];
    return &self->places[place_of(unit->cpu, self->scopes[quantity])][quantity];
}

static void count_terms(struct uncore_state *self)
{
    for (size_t i = 0; i < self->uncore.unit_count; i++) {
        const struct uncore_unit *unit = &self->uncore.units[i];
        for (size_t event = 0; unit->counters && event < unit->event_count; event++) {
            int status = counters_counts(unit->counters)[event].status;
            if (status < 0)
                total_of(self, unit, event)->status = status;
            else
                total_of(self, unit, event)->terms++;
        }
    }
}

static bool is_complete(const struct quantity_total *tally)
{
    return tally->terms > 0 && tally->status == 0;
}

static void declare(struct source_context *context, const struct uncore_state *self, unsigned place,
                    enum uncore_quantity quantity)
{
    struct quantity_total *tallies = self->places[place], *tally = &tallies[quantity];
    struct scope scope = {self->scopes[quantity], place};
    bool is_queue = quantity == QUEUE_OCCUPANCY;
    if (tally->status < 0)
        perf_absent(context, scope, name_of(quantity), tally->status, true);
    if (!is_complete(tally) || quantity == QUEUE_TICKS ||
        (is_queue && !is_complete(&tallies[QUEUE_TICKS])))
        return;

    const char *note = self->uncore.recipes[quantity]->note;
    tally->slot = declare_counter(context, scope, meters[quantity].counter, is_queue ? 1e-6 : 1);
    slot_note(tally->slot, note ? note : "");
    if (is_queue) /* by Little's law, seconds of waiting in each second */
        slot_note(declare_ratio(context, scope, meters[quantity].derived, tally->slot, NULL, 1),
                  note ? note : "");
    if (quantity == BYTES_WRITTEN && tallies[BYTES_READ].slot) {
        tallies[BYTES_MOVED].slot = declare_counter(context, scope, meters[BYTES_MOVED].counter, 1);
        slot_note(tallies[BYTES_MOVED].slot, note ? note : "");
    }
}

static const char *why_not_counted(const struct uncore *uncore, enum uncore_quantity quantity)
{
    if (quantity == LINK_BYTES && uncore->machine->package_count == 1)
        return "this machine has only one package";
    if (uncore->recipes[quantity] || quantity == BYTES_MOVED)
        return NULL;
    if ((quantity == BYTES_READ || quantity == BYTES_WRITTEN) && uncore->recipes[BYTES_MOVED])
        return "this processor counts reads and writes together; see system.mem_bytes";
    return "no uncore event is known for it on this processor and kernel";
}

static void explain_gaps(struct source_context *context, const struct uncore *uncore)
{
    for (enum uncore_quantity quantity = 0; quantity < UNCORE_QUANTITIES; quantity++) {
        const char *reason = why_not_counted(uncore, quantity);
        if (!reason)
            continue;
        declare_absent(context, SYSTEM_SCOPE, name_of(quantity), reason);
        for (size_t i = 0; i < context->machine->package_count; i++)
            declare_absent(context, quantity == L3_MISSES ? SCOPE(L3CACHE, i) : SCOPE(PACKAGE, i),
                           name_of(quantity), reason);
    }
}

static int explain_no_pmu(struct source_context *context)
{
    if (identity_is_guest(&context->machine->identity))
        return source_unavailable(context, -ENOENT, "use a bare-metal instance",
                                  "this virtual machine has no uncore PMU");
    return source_unavailable(
        context, -ENOENT, "load its module: intel-uncore, amd-uncore, arm-cmn or arm_cspmu_module",
        "the kernel lists no uncore PMU that Prony knows");
}

static int uncore_open(struct source_context *context, void *state)
{
    struct uncore_state *self = state;
    const struct machine *machine = context->machine;
    int status = source_require_live(context);
    if (status < 0)
        return status;
    if (!uncore_discover(&self->uncore, machine))
        return explain_no_pmu(context);
    explain_gaps(context, &self->uncore);

    self->place_count = MAX(machine->l3cache_count, machine->package_count);
    if (!(self->places = calloc(self->place_count, sizeof *self->places)))
        return fail_no_memory();
    for (enum uncore_quantity quantity = 0; quantity < UNCORE_QUANTITIES; quantity++) {
        if (!is_worth_counting(context, self, quantity))
            continue;
        if ((status = uncore_add(&self->uncore, quantity)) < 0)
            return status;
        self->scopes[quantity] = narrowest_scope(&self->uncore, quantity);
    }
    if ((status = uncore_start(&self->uncore)) < 0)
        return perf_unavailable(context, status, true);

    count_terms(self);
    for (unsigned place = 0; place < self->place_count; place++)
        for (enum uncore_quantity quantity = 0; quantity < UNCORE_QUANTITIES; quantity++)
            declare(context, self, place, quantity);
    context->shortest_period_ns =
        MAX(context->shortest_period_ns, (int64_t)self->uncore.unit_count * PERIOD_FOR_A_UNIT);
    return 0;
}

static void read_units(struct uncore_state *self)
{
    for (size_t place = 0; place < self->place_count; place++)
        for (size_t quantity = 0; quantity < UNCORE_QUANTITIES; quantity++)
            self->places[place][quantity].known = true;

    for (size_t i = 0; i < self->uncore.unit_count; i++) {
        const struct uncore_unit *unit = &self->uncore.units[i];
        const struct count *counts = unit->counters ? counters_read(unit->counters) : NULL;
        for (size_t event = 0; counts && event < unit->event_count; event++) {
            struct quantity_total *tally = total_of(self, unit, event);
            tally->known &= counts[event].known;
            uint64_t *sum = unit->subtracted >> event & 1 ? &tally->excess : &tally->held;
            *sum += counts[event].known ? counts[event].rise : 0;
            self->has_moved |= tally->held > 0;
        }
    }
}

static void reset_totals(struct quantity_total *tally, int64_t now_ns)
{
    tally->held = tally->excess = 0;
    tally->since_ns = now_ns;
}

/* Occupancy over ticks is the mean depth of the queues, whatever the speed of their clock. */
static void publish_concurrency(struct quantity_total *occupancy, struct quantity_total *ticks,
                                int64_t now_ns)
{
    if (!ticks->known || ticks->held == 0)
        return;
    double depth = (double)occupancy->held / (double)ticks->held;
    slot_add(occupancy->slot, (uint64_t)(depth * (double)(now_ns - occupancy->since_ns) / 1e3));
    reset_totals(occupancy, now_ns);
    reset_totals(ticks, now_ns);
}

static void publish(struct quantity_total *tallies, int64_t now_ns)
{
    struct quantity_total *read = &tallies[BYTES_READ], *written = &tallies[BYTES_WRITTEN];
    if (read->slot && written->slot) {
        read->known = written->known = tallies[BYTES_MOVED].known = read->known && written->known;
        tallies[BYTES_MOVED].held = read->held + written->held;
    }
    for (struct quantity_total *tally = tallies; tally < tallies + UNCORE_QUANTITIES; tally++) {
        if (!tally->slot || !tally->known)
            continue;
        if (tally == &tallies[QUEUE_OCCUPANCY]) {
            publish_concurrency(tally, &tallies[QUEUE_TICKS], now_ns);
        } else {
            slot_add(tally->slot, rise(tally->excess, tally->held));
            reset_totals(tally, now_ns);
        }
    }
}

static void uncore_sample(struct source_context *context, void *state)
{
    struct uncore_state *self = state;
    read_units(self);
    for (size_t place = 0; place < self->place_count; place++) {
        struct quantity_total *tallies = self->places[place];
        if (context->edge == EDGE_FIRST) {
            for (size_t quantity = 0; quantity < UNCORE_QUANTITIES; quantity++) {
                slot_add(tallies[quantity].slot, 0);
                reset_totals(&tallies[quantity], context->now_ns);
            }
        } else if (self->has_moved) { /* a hypervisor may answer 0 to everything */
            publish(tallies, context->now_ns);
        }
    }
}

static void uncore_source_close(void *state)
{
    struct uncore_state *self = state;
    uncore_close(&self->uncore);
    free(self->places);
}

const struct source uncore_source = {
    .name = "uncore",
    .summary = "memory traffic and concurrency, L3 misses, traffic between packages",
    .supplies = "*.mem_read_bytes *.mem_write_bytes *.mem_bytes *.mem_concurrency *.mem_wait_s "
                "*.misses *.link_bytes",
    .silence = "its events had no turn on the PMU, or all read 0",
    .speed = SOURCE_SLOW,
    .shortest_period_ns = 10 * MILLISECOND,
    .state_size = sizeof(struct uncore_state),
    .open = uncore_open,
    .sample = uncore_sample,
    .close = uncore_source_close,
};
