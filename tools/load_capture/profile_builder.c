#include "load_capture/profile_builder.h"

#include "base/text.h"
#include "load/crew.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ALL_STEPS = LEDGER_STEPS - 1 };

/* A last step shorter than this share of the others joins the one before. */
#define SHORTEST_TAIL 0.5

/* The kernel's ticks make a busy CPU look up to this much more than one. */
#define BUSY_MARGIN 0.1

/* An event is the first of its rows that was recorded: a counter, or one less another. */
static const struct {
    size_t event;
    const char *plus, *minus;
} ingredients[] = {
    {PRONY_INSTRUCTIONS, "instructions"},
    {PRONY_FLOPS, "flops"},
    {PRONY_BRANCH_MISSES, "branch_misses"},
    {PRONY_L2_HITS, "r0143"},
    {PRONY_L2_HITS, "l1_dcache_load_misses", "llc_loads"},
    {PRONY_L3_HITS, "r0243"},
    {PRONY_L3_HITS, "llc_loads", "llc_load_misses"},
    {PRONY_L3_MISSES, "r4843"},
    {PRONY_L3_MISSES, "llc_load_misses"},
    {PRONY_L3_MISSES, "misses"},
    {PRONY_MEM_READ, "mem_read_bytes"},
    {PRONY_MEM_WRITE, "mem_write_bytes"},
    {PRONY_CONTEXT_SWITCHES, "context_switches"},
    {PRONY_PAGE_FAULTS, "page_faults"},
    {PRONY_INTERRUPTS, "interrupts"},
    {PRONY_SYSCALLS, "syscalls"},
};

#define OTHER_INGREDIENTS "user_s system_s busy_s clock_mhz energy_j platform_energy_j"

struct still {
    const struct ledger *ledger;
    const char *scope;
    const struct account *plus[PRONY_MAX_EVENTS], *minus[PRONY_MAX_EVENTS];
    const struct account *user, *system, *clock;
    bool has_user_cycles, has_system_cycles;
    double usual_mhz;
};

bool is_ingredient(const char *name)
{
    if (!starts_with(name, "cmd.") && !starts_with(name, "system."))
        return false;
    const char *quantity = strchr(name, '.') + 1;
    const char *plain = quantity + (starts_with(quantity, "user_") ? strlen("user_") : 0);
    for (size_t i = 0; i < LENGTH(ingredients); i++)
        if (strcmp(plain, ingredients[i].plus) == 0)
            return true;
    return has_word(OTHER_INGREDIENTS, quantity);
}

/* Prefers the count of user space alone. */
static const struct account *find(const struct ledger *ledger, const char *scope, const char *name)
{
    char user[METER_NAME_SIZE], whole[METER_NAME_SIZE];
    text_format(user, sizeof user, "%s.user_%s", scope, name);
    text_format(whole, sizeof whole, "%s.%s", scope, name);
    const struct account *account = ledger_find(ledger, user);
    return account ? account : ledger_find(ledger, whole);
}

static void gather(struct still *still)
{
    const struct ledger *ledger = still->ledger;
    still->scope =
        ledger_find(ledger, "cmd.user_s") || find(ledger, "cmd", "instructions") ? "cmd" : "system";
    for (size_t i = 0; i < LENGTH(ingredients); i++) {
        size_t event = ingredients[i].event;
        const char *scope = starts_with(ingredients[i].plus, "mem_") ? "system" : still->scope;
        const char *less = ingredients[i].minus;
        const struct account *minus = less ? find(ledger, scope, less) : NULL;
        if (!still->plus[event] && (minus || !less)) {
            still->plus[event] = find(ledger, scope, ingredients[i].plus);
            still->minus[event] = minus;
        }
    }
    still->user = find(ledger, still->scope, "user_s");
    still->user = still->user ? still->user : find(ledger, still->scope, "busy_s");
    still->system = find(ledger, still->scope, "system_s");
    still->clock = ledger_find(ledger, "system.clock_mhz");

    const struct account *instructions = still->plus[PRONY_INSTRUCTIONS];
    still->has_user_cycles = still->user && !instructions;
    still->has_system_cycles =
        still->system && (!instructions || strstr(instructions->record.name, ".user_") ||
                          starts_with(instructions->record.note, "user"));
}

/* In a gap, the meter is taken to have gone on as it usually did. */
static double rate_in(const struct account *account, size_t first, size_t last)
{
    double rate = account ? account_rate(account, first, last) : 0;
    return isnan(rate) ? account_rate(account, 0, ALL_STEPS) : rate;
}

/* Gives the CPUs that it kept busy. */
static double fill_step(const struct still *still, size_t first, size_t last,
                        struct load_step *step)
{
    for (size_t event = 0; event < PRONY_MAX_EVENTS; event++)
        if (still->plus[event])
            step->rates[event] = fmax(0, rate_in(still->plus[event], first, last) -
                                             rate_in(still->minus[event], first, last));
    double hz = 1e6 * (still->clock ? rate_in(still->clock, first, last) : still->usual_mhz);
    double user = rate_in(still->user, first, last), system = rate_in(still->system, first, last);
    step->rates[USER_CYCLES] = still->has_user_cycles ? user * hz : 0;
    step->rates[SYSTEM_CYCLES] = still->has_system_cycles ? system * hz : 0;
    return user + system;
}

static void warn(const struct still *still, json_t *warnings)
{
    bool has_memory = false;
    for (size_t event = PRONY_L2_HITS; event <= PRONY_MEM_WRITE; event++)
        has_memory |= still->plus[event] != NULL;
    if (!has_memory)
        json_array_append_new(
            warnings, json_string("nothing counted caches or memory, so a replay will match CPU "
                                  "time and the kernel's counts but will not reproduce power; "
                                  "clone on a machine with a PMU for that"));
    if (!still->clock && (still->has_user_cycles || still->has_system_cycles))
        json_array_append_new(
            warnings,
            json_sprintf("the real clock was not measured, so cycles are reckoned at %.0f MHz",
                         still->usual_mhz));
    if (still->user && !still->system && still->has_user_cycles)
        json_array_append_new(warnings, json_string("the recording does not tell user from system "
                                                    "time, so all of it counts as user time"));
}

static size_t workers_for(const struct trace *trace, double peak_cpus)
{
    double workers = fmax(ceil(peak_cpus - BUSY_MARGIN), (double)trace->active_threads);
    double cpus = trace->cpu_count ? (double)trace->cpu_count : MAX_WORKERS;
    return (size_t)fmax(1, fmin(fmin(workers, cpus), MAX_WORKERS));
}

/* A recording can say anything, but a profile that replay would refuse is of no use. */
static int check_plausible(const struct load_level *level)
{
    if (level->power_w > HIGHEST_POWER_W)
        return fail(-ERANGE, "no machine draws %.3g W", level->power_w);
    for (size_t i = 0; i < level->step_count; i++)
        for (size_t quantity = 0; quantity < LOAD_QUANTITIES; quantity++) {
            double rate = level->steps[i].rates[quantity];
            if (!(rate >= 0 && rate <= HIGHEST_RATE))
                return fail(-ERANGE, "no machine makes %.3g %s a second", rate,
                            load_quantity_name(quantity));
        }
    return 0;
}

int distil(const struct trace *trace, struct load_level *level, json_t *warnings)
{
    const struct ledger *ledger = &trace->ledger;
    struct still still = {ledger, .usual_mhz = trace->base_mhz};
    gather(&still);
    if (!still.user && !still.plus[PRONY_INSTRUCTIONS])
        return fail(-ENODATA, "there is no work to clone: that takes two samples of cmd.user_s, "
                              "system.busy_s or a count of instructions");
    if ((still.has_user_cycles || still.has_system_cycles) && !still.clock &&
        !(trace->base_mhz > 0))
        return fail(-ENODATA, "time cannot be turned into work without system.clock_mhz");
    if (ledger->step_s > LONGEST_STEP_S / 2)
        return fail(-E2BIG, "it lasts %.3g days, which is too long", ledger->end_s / 86400);
    warn(&still, warnings);

    const struct account *energy = ledger_find(ledger, "system.energy_j");
    energy = energy ? energy : ledger_find(ledger, "system.platform_energy_j");
    level->power_w = account_rate(energy, 0, ALL_STEPS);
    level->step_count = (size_t)fmax(1, floor(ledger->end_s / ledger->step_s + 1 - SHORTEST_TAIL));
    level->steps = must(calloc(level->step_count, sizeof *level->steps));

    double peak_cpus = 0;
    for (size_t i = 0; i < level->step_count; i++) {
        bool is_last = i + 1 == level->step_count;
        double seconds = is_last ? ledger->end_s - (double)i * ledger->step_s : ledger->step_s;
        level->steps[i].seconds = fmax(seconds, SHORTEST_STEP_S);
        peak_cpus =
            fmax(peak_cpus, fill_step(&still, i, is_last ? ALL_STEPS : i, &level->steps[i]));
    }
    level->workers = workers_for(trace, peak_cpus);
    return check_plausible(level);
}
