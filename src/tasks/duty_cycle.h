/* Clock modulation for the cores of parked workers. This is the only code that writes an MSR. Each
 * register is restored on close, at exit and on a fatal signal. After SIGKILL, the next governor
 * restores it from a journal. Only one process at a time may modulate clocks. */
#pragma once

#include "machine/machine.h"

#define DUTY_CYCLE_JOURNAL "/run/prony-duty-cycle"

struct duty_cycle;

/* `cpus` has the CPU of each worker. No core is slowed yet. */
int duty_cycle_open(const struct machine *machine, const unsigned *cpus, unsigned workers,
                    struct duty_cycle **duty_cycle);
void duty_cycle_close(struct duty_cycle *duty_cycle);

/* Returns whether that worker's CPU is now slowed. */
bool duty_cycle_set(struct duty_cycle *duty_cycle, unsigned worker, bool slow);

/* Restores the registers that a killed process left changed, if permitted. */
void duty_cycle_recover(void);
