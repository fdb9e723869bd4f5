/*
 * The client layer reads the machine's meters with or without a daemon, and measures a stretch of
 * the program's own run.
 *
 *     struct prony_measurement *measurement;
 *     prony_measurement_start(NULL, &measurement);
 *     work();
 *     prony_measurement_stop(measurement);
 *     const struct prony_result *cpu = prony_measurement_find(measurement, "cmd.cpu_s");
 *
 * Errors and option structs follow the conventions in board.h. A client or a measurement belongs to
 * one thread at a time, and must not be used or closed in the child of a fork().
 */
#ifndef PRONY_CLIENT_H
#define PRONY_CLIENT_H

#include <prony/board.h>

#ifdef __cplusplus
extern "C" {
#endif

struct prony_client_options {
    size_t size;

    /*
     * Globs for the meters that you want, such as "cpu*.clock_mhz", followed by NULL. They are
     * copied. NULL gives a client every meter, and a measurement those that `prony stat` reports.
     */
    const char *const *meters;

    int64_t interval_ns; /* the longest acceptable time between samples; 0 for the default */
};

/* Reading meters ------------------------------------------------------------------------------ */

struct prony_client;

/*
 * Connects to a running daemon, if it publishes a meter for each glob at that interval or faster.
 * Otherwise, starts background threads that sample in this process, every 100 ms by default. Rates
 * and probes have their first values after one or two intervals. `options` may be NULL.
 */
int prony_client_open(const struct prony_client_options *options, struct prony_client **client);
void prony_client_close(struct prony_client *client);

/*
 * Returns the board that holds the meters, for the functions in board.h. The client owns it. Call
 * prony_board_refresh() on it now and then, to follow a daemon that restarts.
 */
struct prony_board *prony_client_board(const struct prony_client *client);

/* Returns 1 if the meters are a daemon's, and 0 if this process samples them. */
int prony_client_uses_daemon(const struct prony_client *client);

/*
 * Returns the counter that stands for the machine's energy, as every Prony command chooses it:
 * system.energy_j, else system.platform_energy_j, else system.wall_energy_estimate_j. A counter
 * that has no value now is passed over. Returns NULL if none has one.
 */
const struct prony_meter *prony_client_energy(const struct prony_client *client);

/*
 * Returns a sentence that says why the meter `name` is missing or has no value, and what would
 * help; or NULL if it has a value. The text is valid until the next call with this client.
 */
const char *prony_client_explain(struct prony_client *client, const char *name);

/*
 * Gives the range of an estimate. `value` is a value of this meter, or the difference of two. Fails
 * with -ENODATA, and sets both bounds to NAN, if the meter is not an estimate with a range.
 */
int prony_meter_range(const struct prony_meter *meter, double value, double *low, double *high);

/* Measuring a stretch of the run -------------------------------------------------------------- */

struct prony_measurement;

/* One meter over a measurement. Later versions may add fields at the end. */
struct prony_result {
    const char *name, *unit, *source;
    const char *note; /* a caveat, such as "user space only"; or empty */
    enum prony_quality quality;
    double value;     /* a counter's increase, a gauge's mean, or a peak's maximum */
    double low, high; /* the range of an estimate; otherwise NAN */
};

/*
 * Starts measuring the machine and this process, with all its threads and descendants. The cmd.*
 * meters are the process's. It always samples in this process, so that both ends are exact, and
 * takes from a daemon only what it may not read itself. Starting takes a few milliseconds, and up
 * to 20 ms more the first time; for finer work, use regions. Measurements may overlap.
 */
int prony_measurement_start(const struct prony_client_options *options,
                            struct prony_measurement **measurement);

/*
 * Ends the measurement and computes its results. If some meters come from a daemon, this may block
 * for two of the daemon's frames. A second call fails with -EALREADY.
 */
int prony_measurement_stop(struct prony_measurement *measurement);
void prony_measurement_close(struct prony_measurement *measurement);

/*
 * Return a result by its position in natural order of name, or by its name. Both return NULL if
 * there is no such result, or if the measurement has not stopped. Results are valid until it is
 * closed.
 */
const struct prony_result *prony_measurement_result(const struct prony_measurement *measurement,
                                                    size_t index);
const struct prony_result *prony_measurement_find(const struct prony_measurement *measurement,
                                                  const char *name);

/*
 * Returns this process's energy: cmd.energy_estimate_j, its share of what a sensor measured, or
 * else cmd.wall_energy_estimate_j, from the model. Returns NULL if there is neither.
 */
const struct prony_result *prony_measurement_energy(const struct prony_measurement *measurement);

/* As prony_client_explain(), for a meter that has no result. */
const char *prony_measurement_explain(struct prony_measurement *measurement, const char *name);

#ifdef __cplusplus
}
#endif

#endif
