/* Where a subject's wall time went.
 *
 * cmd.cpu_s, cmd.run_queue_s and cmd.steal_estimate_s are summed over threads. cmd.blocked_s is the
 * wall time in which no thread was runnable; cmd.io_wait_s and cmd.sleep_s are its two parts. So
 * they add up to the wall time if one thread is runnable at a time, and otherwise to more. */
#pragma once

#include "client/figures.h"
#include "machine/process_tree.h"

/* Adds those that the subject's tree, if any, can tell to figures that have the wall and CPU time.
 */
void wall_time_add_figures(struct process_tree *tree, struct figures *figures);

/* Shares of the wall time, which add up to 1. While any thread is runnable, the time is divided as
 * the sums over threads are. */
struct wall_time_shares {
    double on_cpu, run_queue, stolen, io_wait, asleep;
    double unknown; /* off the CPUs, for a reason that no figure gives */
};

struct wall_time_shares wall_time_shares(const struct figures *figures);
