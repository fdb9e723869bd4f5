/*
 * The EnergyStat interface of RENCI's RCRToolkit. It prints the energy used by a whole program, or
 * by each of its stages, on standard output. The interface in region.h reports more metrics, and
 * prints nothing.
 */
#ifndef PRONY_ENERGYSTAT_H
#define PRONY_ENERGYSTAT_H

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Starts reading the sensors every `wait` nanoseconds. The interval is clamped to between 1 ms and
 * 1 s, and is shortened if an energy counter could otherwise wrap around. Returns 0 on success. On
 * failure, prints a message on standard error and returns a negative errno value.
 */
int energyDaemonInit(int wait);

/*
 * Prints the elapsed time, energy and mean power since the previous call of either function, and
 * the temperature of each socket. An estimate is prefixed with '~', and an unknown value is printed
 * as "nan".
 */
void energyDaemonTerm(void);

#ifdef __cplusplus
}
#endif

#endif
