/* The framework for sources. A source is one file with one constant descriptor, listed in
 * sources.c. Its context gives it the machine, the user's options and the meters declared so far.
 */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "board/naming.h"
#include "machine/machine.h"
#include "source/energy/power_model.h"
#include "source/slot.h"

#include <sys/types.h>

/* The time between samples that a user may ask for. */
#define DEFAULT_INTERVAL  (100 * MILLISECOND)
#define SHORTEST_INTERVAL (10 * MICROSECOND)
#define LONGEST_INTERVAL  (3600 * SECOND)

int check_interval(int64_t interval_ns);

enum source_speed {
    SOURCE_FAST, /* shares a thread and a ring with the quick sources of the same period */
    SOURCE_SLOW, /* may block or move its thread about, so it gets a thread and a ring of its own */
};

struct source_context;
struct probe;

struct source {
    const char *name;
    const char *summary;
    const char *supplies; /* globs, between blanks, for the meters whose absence it can explain */
    const char *silence;  /* why a meter that it declared may have no value; or NULL */
    enum prony_quality quality;

    enum source_speed speed;
    int64_t shortest_period_ns; /* reading it faster tells nothing new; 0 for no limit */
    int64_t longest_period_ns;  /* reading it slower could miss a wrap; 0 for no limit */

    /* Of a slow source that runs experiments on the CPUs. All such share a thread and a ring. */
    const struct probe *probe;

    /* `state` is this many zeroed bytes. */
    size_t state_size;

    /* Declares its meters, or says why it cannot with source_unavailable(). */
    int (*open)(struct source_context *context, void *state);

    /* Sets the slots that it can tell; the rest are unknown in this frame. Allocates nothing. */
    void (*sample)(struct source_context *context, void *state);

    /* Called after every open, even one that failed. May be NULL. */
    void (*close)(void *state);
};

/* Best first: a meter belongs to the first source that declares it. NULL ends the list. */
extern const struct source *const all_sources[];

/* What cmd.* is about. */
enum subject_kind { SUBJECT_NONE, SUBJECT_COMMAND, SUBJECT_PROCESS, SUBJECT_CGROUP };

struct source_options {
    const char *const *globs;  /* the meters wanted; NULL-terminated, and NULL for all */
    const char *const *events; /* as given to -e; NULL-terminated, or NULL */
    enum subject_kind subject;
    pid_t pid; /* of a supervisor that has yet to start the command, or of a running process */
    struct process_tree *tree; /* of that process */
    bool follow_command; /* sample a command's usage as it runs; its totals come without that */
    bool probe_subject;  /* the probes follow that process and its descendants, and run densely */
    bool probe_densely;  /* they do so for the whole run, and not only at its start */
    const char *cgroup;
    struct model_choice model; /* in place of the built-in power model, or zero */
    bool model_beside_sensors; /* model energy even where a sensor exists, in case it is dead */
    bool is_brief; /* too short a look for events to take turns, so it may use the whole PMU */
    bool probe_idle_cpus; /* the user asked about these CPUs, busy or not */
};

struct absence {
    char name[METER_NAME_SIZE];
    char reason[ERROR_TEXT_SIZE];
};

/* Every meter that has been declared. */
struct catalog {
    struct slot **slots; /* in the order of declaration */
    size_t count;
    void *by_name; /* a search tree */
    struct absence *absences;
    size_t absence_count;
    int status; /* the first failure to allocate, which ends the sampler's opening */
};

void catalog_free(struct catalog *catalog);

/* Keeps only the first `count` slots, so that a failed source leaves its meters to the next. */
void catalog_withdraw(struct catalog *catalog, size_t count);

struct slot *catalog_find(const struct catalog *catalog, const char *name);

/* The first and last samples are taken by the sampler's owner, on its own thread, at the exact
 * ends of a measurement. Probes must not move that thread or keep it long. */
enum edge { EDGE_NONE, EDGE_FIRST, EDGE_LAST };

struct source_context {
    const struct source *source;
    const struct machine *machine;
    const struct source_options *options;
    struct catalog *catalog;

    /* Preset from the descriptor; open() may change them. */
    int64_t shortest_period_ns, longest_period_ns;
    const struct probe *probe;

    const void *thread; /* the same for all sources that one thread samples */

    /* During sample(). A slow source may set an earlier time for its frame, or 0 for no frame. */
    int64_t now_ns;
    enum edge edge;

    int status; /* of open() */
    char reason[ERROR_TEXT_SIZE], remedy[ERROR_TEXT_SIZE];
};

/* `return source_unavailable(feed, -ENOENT, "the remedy", "the reason")`. An open() that fails in
 * any other way gets error_text() for its reason. */
#define source_unavailable(context, code, remedy, ...)                                             \
    (source_set_remedy(context, remedy), fail(code, __VA_ARGS__))
void source_set_remedy(struct source_context *context, const char *remedy);

/* For a source that needs the real machine: fails under a sysroot. */
int source_require_live(struct source_context *context);

/* Why a source that works lacks this one meter. */
void declare_absent(struct source_context *context, struct scope scope, const char *quantity,
                    const char *reason);

/* These declare a meter, with the unit that its name ends in, or give NULL where a better source
 * has it. A counter's value is its steps times `scale`. A ratio is worked out by the sampler, from
 * counters of the same source; with no denominator it is a rate for each second. */
struct slot *declare_gauge(struct source_context *context, struct scope scope,
                           const char *quantity);
struct slot *declare_counter(struct source_context *context, struct scope scope,
                             const char *quantity, double scale);
struct slot *declare_ratio(struct source_context *context, struct scope scope, const char *quantity,
                           struct slot *numerator, struct slot *denominator, double factor);

/* A counter of microjoules, named with "energy" and "_j", and the matching "power" and "_w". */
struct slot *declare_energy(struct source_context *context, struct scope scope,
                            const char *quantity);

/* A CPU's clock_mhz and the counters under it: the cycles it ran, and the nanoseconds they took. */
struct clock_slots {
    struct slot *cycles, *time;
};
struct clock_slots declare_clock(struct source_context *context, const struct cpu *cpu);

/* A meter that a better source has declared, or NULL. */
struct slot *find_declared(const struct source_context *context, struct scope scope,
                           const char *quantity);

/* Whether a meter is still free, and is wanted itself, for the system's total or for the power
 * model. Unwanted meters are dropped anyway: this is for those that cost something to open. */
bool meter_is_wanted(const struct source_context *context, struct scope scope,
                     const char *quantity);
