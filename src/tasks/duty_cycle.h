/* Clock modulation for the cores of parked workers: the only code that writes a register. Each
 * register is put back when it is closed, at exit and on a fatal signal; and from a journal, by the
 * next governor, after a kill. One process at a time may have it. */
#pragma once

#include "machine/machine.h"

#define DUTY_CYCLE_JOURNAL "/run/prony-duty-cycle"

struct duty_cycle;

/* `cpus` has the CPU of each worker. No core is slowed yet. */
int duty_cycle_open(const struct machine *machine, const unsigned *cpus, unsigned workers,
                    struct duty_cycle **duty_cycle);
void duty_cycle_close(struct duty_cycle *duty_cycle);

/* Gives whether that worker's CPU is now slowed. */
bool duty_cycle_set(struct duty_cycle *duty_cycle, unsigned worker, bool slow);

/* Puts back what a killed process has left, if there is any and we may. */
void duty_cycle_recover(void);
