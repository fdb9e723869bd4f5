/*
 * EnergyStat, as in RENCI's RCRToolkit: the energy of a whole program, or of its stages, printed
 * on standard output. region.h tells more, and prints nothing.
 */
#ifndef PRONY_ENERGYSTAT_H
#define PRONY_ENERGYSTAT_H

#ifdef __cplusplus
extern "C" {
#endif

/* Starts reading the sensors every `wait` nanoseconds, held between 1 ms and 1 s, and more often
 * where a counter could wrap. Returns 0, or a negative errno after a message on standard error. */
int energyDaemonInit(int wait);

/* Prints the time, energy and mean power since the previous call of either function, and each
 * socket's temperature. An estimate starts with '~', and what is unknown is "nan". */
void energyDaemonTerm(void);

#ifdef __cplusplus
}
#endif

#endif
