#include "load_capture/active_threads.h"
#include "load_capture/profile_builder.h"

#include "base/text.h"
#include "board/cursor.h"
#include "board/meter.h"
#include "load/recipes.h"
#include "load/registry.h"
#include "machine/base_clock.h"
#include "machine/events.h"
#include "process/child.h"
#include "process/vigil.h"
#include "sampler/sampler.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

#define SAMPLE_EVERY (100 * MILLISECOND)
#define DRAIN_EVERY  (500 * MILLISECOND)

static const char *const wanted[] = {
    "cmd.*",
    "system.clock_mhz",
    "system.*energy_j",
    "system.mem_read_bytes",
    "system.mem_write_bytes",
    NULL,
};

struct tap {
    struct prony_cursor *cursor;
    struct account *account;
};

struct watcher {
    struct trace *trace;
    pid_t pid;
    struct recipe recipes[BUILT_IN_EVENTS];
    const char *events[2 * BUILT_IN_EVENTS + 1];
    struct sampler *sampler;
    struct tap *taps;
    size_t tap_count;
    struct activity activity;
    int64_t start_ns;
};

/* The same events that will count the replay. */
static void choose_events(struct watcher *watcher, const struct machine *machine)
{
    const char **next = watcher->events;
    for (size_t i = 0; i < BUILT_IN_EVENTS; i++) {
        struct event event;
        struct recipe *recipe = &watcher->recipes[i];
        *recipe = recipe_for(i, machine);
        if (event_parse(&event, recipe->plus, machine) == 0)
            *next++ = recipe->plus;
        if (event_parse(&event, recipe->minus, machine) == 0)
            *next++ = recipe->minus;
    }
}

static int open_taps(struct watcher *watcher, const struct machine *machine)
{
    choose_events(watcher, machine);
    struct sampler_options options = {
        .interval_ns = SAMPLE_EVERY,
        .sources = {wanted, watcher->events, SUBJECT_PROCESS, watcher->pid},
    };
    int status = sampler_open(machine, &options, &watcher->sampler);
    const struct prony_meter *meter;
    for (size_t i = 0; !status && (meter = prony_board_meter(sampler_board(watcher->sampler), i));
         i++) {
        if (!matches_globs(wanted, meter->record.name) || !is_ingredient(meter->record.name))
            continue;
        struct tap *tap = PUSH(watcher->taps, watcher->tap_count);
        tap->account = ledger_open_account(&watcher->trace->ledger, &meter->record);
        status = prony_cursor_open(meter, &tap->cursor);
    }
    return status;
}

static void drain(struct watcher *watcher)
{
    struct trace *trace = watcher->trace;
    struct prony_reading reading;
    for (const struct tap *tap = watcher->taps; tap < watcher->taps + watcher->tap_count; tap++)
        while (prony_cursor_next(tap->cursor, &reading) > 0)
            ledger_put(&trace->ledger, tap->account,
                       seconds_of(reading.time_ns - watcher->start_ns), reading.value);

    size_t active = count_active_threads(&watcher->activity, watcher->pid);
    trace->active_threads = active > trace->active_threads ? active : trace->active_threads;
}

static struct account *own_account(const struct watcher *watcher, const char *name)
{
    for (size_t i = 0; i < watcher->tap_count; i++)
        if (strcmp(watcher->taps[i].account->record.name, name) == 0)
            return watcher->taps[i].account;
    return NULL;
}

/* Sampling misses a command's last moments, and the switches of threads that did not live long. The
 * kernel's totals have both. */
static void settle(struct watcher *watcher, const struct child *child)
{
    const struct rusage *usage = &child->usage;
    struct ledger *ledger = &watcher->trace->ledger;
    double end_s = fmax(ledger->end_s, seconds_of(child->end_ns - watcher->start_ns));
    const struct {
        const char *name;
        double total;
    } totals[] = {
        {"cmd.user_s", (double)usage->ru_utime.tv_sec + (double)usage->ru_utime.tv_usec / 1e6},
        {"cmd.system_s", (double)usage->ru_stime.tv_sec + (double)usage->ru_stime.tv_usec / 1e6},
        {"cmd.page_faults", (double)(usage->ru_minflt + usage->ru_majflt)},
    };
    for (size_t i = 0; i < LENGTH(totals); i++) {
        struct account *account = own_account(watcher, totals[i].name);
        if (account)
            ledger_put(ledger, account, end_s, fmax(totals[i].total, account->last));
    }

    struct account *switches = own_account(watcher, "cmd.context_switches");
    if (switches) {
        double missed = (double)(usage->ru_nvcsw + usage->ru_nivcsw) - switches->last;
        ledger_put(ledger, switches, end_s, switches->last);
        ledger_spread(ledger, switches, 0, end_s, fmax(0, missed));
    }
}

static int follow_run(struct watcher *watcher, const struct trace_request *request,
                      struct child *child)
{
    struct vigil vigil;
    int status = child ? 0 : vigil_open(&vigil, request->pid);
    if (status < 0)
        return status;
    if ((status = sampler_start(watcher->sampler)) == 0) {
        int64_t next_ns = watcher->start_ns = monotonic_ns();
        int64_t end_ns = request->duration_ns ? next_ns + request->duration_ns : INT64_MAX;
        if (child)
            child_release(child);
        do {
            drain(watcher);
            next_ns = end_ns - next_ns > DRAIN_EVERY ? next_ns + DRAIN_EVERY : end_ns;
        } while (!(child ? child_wait(child, next_ns) : vigil_wait(&vigil, next_ns)) &&
                 next_ns < end_ns);
        sampler_stop(watcher->sampler);
        drain(watcher);
    }
    if (!child) {
        watcher->trace->interruption = vigil.signal;
        vigil_close(&vigil);
    }
    return status;
}

static int watch_run(struct trace *trace, const struct trace_request *request,
                     const struct machine *machine)
{
    struct child prepared, *child = request->argv ? &prepared : NULL;
    int status = child ? child_prepare(child, request->argv, false) : 0;
    if (status < 0)
        return status;

    struct watcher watcher = {trace, request->pid || !child ? request->pid : child->pid};
    if ((status = open_taps(&watcher, machine)) == 0)
        status = follow_run(&watcher, request, child);
    if (child && status < 0) {
        child_abandon(child);
    } else if (child) {
        trace->exit_code = child->exit_code;
        trace->signal = child->signal;
        if (child->exec_error)
            status = error_set_system(-child->exec_error, "cannot run %s", request->argv[0]);
        else if (!request->pid)
            settle(&watcher, child);
    }

    for (size_t i = 0; i < watcher.tap_count; i++)
        prony_cursor_close(watcher.taps[i].cursor);
    free(watcher.taps);
    json_decref(watcher.activity.run_times);
    sampler_close(watcher.sampler);
    return status;
}

int trace_live(struct trace *trace, const struct trace_request *request)
{
    struct machine machine;
    if (request->pid && kill(request->pid, 0) < 0 && errno == ESRCH)
        return fail(-ESRCH, "there is no process %d", request->pid);
    int status = machine_open(&machine);
    if (status < 0)
        return status;

    const char *name = machine_name(&machine);
    text_copy(trace->machine, sizeof trace->machine, name ? name : "");
    trace->cpu_count = machine.cpu_count;
    trace->base_mhz = base_clock_mhz(&machine, machine.cpus);
    status = watch_run(trace, request, &machine);
    machine_close(&machine);
    return status;
}
