/* Which meter is the machine's energy, and how much of it is due to one program. */
#pragma once

#include "client/accumulator.h"
#include "client/figures.h"
#include "source/energy/energy_model.h"

/* Best first. They measure different things, so two kinds are never added or compared. */
enum energy_kind { ENERGY_OF_PACKAGES, ENERGY_OF_PLATFORM, ENERGY_BY_MODEL, ENERGY_KINDS };

extern const struct energy_meter {
    const char *energy, *power; /* the meters' names */
    const char *title;
} energy_meters[ENERGY_KINDS];

/* The counters' names, for lists. */
#define SENSOR_ENERGY_METERS "system.energy_j", "system.platform_energy_j"
#define MODEL_ENERGY_METER   "system.wall_energy_estimate_j"

/* The rule: the best kind whose counter has a value; with none, the model. A counter that exists
 * but has never moved has no value. */
enum energy_kind choose_energy(bool (*has_value)(const void *data, const char *name),
                               const void *data);

/* The rule, over the results of a run and over the frames so far. */
enum energy_kind energy_kind_in_figures(const struct figures *figures);
enum energy_kind energy_kind_in_frames(const struct board_accumulator *accumulator);

/* The machine's joules by its best sensor; NAN where only the model has a value. */
double measured_energy_j(const struct figures *figures);

/* The rule, for a reader that must use each frame of a sampler as it comes. It starts with the best
 * meter that exists, and changes when a worse or a better one proves to be the one that counts. */
struct energy_choice {
    enum energy_kind kind;
    const struct prony_meter *meter; /* NULL if the model is chosen beside a sensor that is dead */

    const struct prony_board *board;
    bool has_moved[ENERGY_KINDS];
    int64_t first_update_ns;
};

struct energy_choice energy_choice_new(const struct prony_board *board);

/* Returns whether the choice has changed. `is_final`: wait no longer for a meter to move. */
bool energy_choice_update(struct energy_choice *choice, int64_t now_ns, bool is_final);

struct estimate {
    double value, low, high;
};

/* The part of the machine's `joules` that is due to `cpu_s` of its `busy_s`. `capacity_s` is the
 * time of all CPUs, busy or idle. */
struct estimate energy_share(double joules, double cpu_s, double busy_s, double capacity_s);

/* The wall energy of so much CPU time. */
struct estimate modelled_energy(const struct energy_model *model, double cpu_s);

/* The part of the machine's `joules` that it would have used if idle, where its CPUs were busy for
 * the fraction `utilisation` of the time. A sensor's joules are divided as the model's would be. */
double idle_energy(const struct energy_model *model, double joules, double utilisation);
