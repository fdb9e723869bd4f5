/* Functions whose time is known. Any number of these may follow one another:
 *
 *     first SECONDS, second SECONDS   that function, for so much CPU time
 *     split SECONDS                   the two by turns, for 75% and 25% of it
 *     first-until TIME, second-until TIME, sleep-until TIME   by CLOCK_MONOTONIC, in seconds
 *     library SECONDS                 first, called back from a shared library
 *     handler SECONDS                 first, in a signal handler
 *     deep SECONDS                    first, under 20 KiB of recursion
 *     thread SECONDS, child SECONDS   second, there; the thread is called "helper"
 *     clock SECONDS                   reads the clock
 *     say NUMBER                      prints it
 *     kill SIGNAL                     sends it to itself */
#include "base/clock.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define FUNCTION     __attribute__((noinline))
#define KEEP_FRAME() __asm__ volatile("")

void relay(void (*callback)(double amount), double amount);

static volatile uint64_t result;

__attribute__((always_inline)) static inline uint64_t churn(uint64_t state)
{
    for (int i = 0; i < 100000; i++)
        state = state * state + 1; /* the hottest line */
    return state;
}

FUNCTION void first(clockid_t clock, double end_s)
{
    while (seconds_of(clock_ns(clock)) < end_s)
        result = churn(result); /* first's call */
}

FUNCTION void second(clockid_t clock, double end_s)
{
    while (seconds_of(clock_ns(clock)) < end_s)
        for (uint64_t i = 0; i < 100000; i++)
            result = i;
}

static double cpu_s(void)
{
    return seconds_of(clock_ns(CLOCK_THREAD_CPUTIME_ID));
}

static void first_for(double seconds)
{
    first(CLOCK_THREAD_CPUTIME_ID, cpu_s() + seconds);
}

static void second_for(double seconds)
{
    second(CLOCK_THREAD_CPUTIME_ID, cpu_s() + seconds);
}

static void split(double seconds)
{
    for (int turn = 0; turn < 10; turn++) {
        first_for(0.075 * seconds);
        second_for(0.025 * seconds);
    }
}

static void first_until(double time_s)
{
    first(CLOCK_MONOTONIC, time_s);
}

static void second_until(double time_s)
{
    second(CLOCK_MONOTONIC, time_s);
}

static void rest_until(double time_s)
{
    struct timespec until = timespec_of((int64_t)(time_s * SECOND));
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static void library(double seconds)
{
    relay(first_for, seconds);
    KEEP_FRAME();
}

static double handler_s;

static void on_signal(int number)
{
    first_for(handler_s);
    KEEP_FRAME();
}

static void handler(double seconds)
{
    handler_s = seconds;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    raise(SIGUSR1);
    KEEP_FRAME();
}

FUNCTION void descend(int levels, double seconds)
{
    volatile char room[1024];
    room[0] = 0;
    if (levels > 1)
        descend(levels - 1, seconds);
    else
        first_for(seconds);
    result += room[0];
}

static void deep(double seconds)
{
    descend(20, seconds);
}

static void *in_thread(void *seconds)
{
    pthread_setname_np(pthread_self(), "helper");
    second_for(*(double *)seconds);
    return NULL;
}

static void thread(double seconds)
{
    pthread_t id;
    pthread_create(&id, NULL, in_thread, &seconds);
    pthread_join(id, NULL);
}

static void child(double seconds)
{
    if (fork() == 0) {
        second_for(seconds);
        _exit(EXIT_SUCCESS);
    }
    wait(NULL);
}

static void read_clock(double seconds)
{
    for (double end_s = cpu_s() + seconds; cpu_s() < end_s;)
        for (int i = 0; i < 10000; i++)
            monotonic_ns();
}

static void say(double number)
{
    dprintf(STDOUT_FILENO, "%g\n", number);
}

static void send_signal(double number)
{
    raise((int)number);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(double amount);
    } kinds[] = {
        {"first", first_for},
        {"second", second_for},
        {"split", split},
        {"first-until", first_until},
        {"second-until", second_until},
        {"sleep-until", rest_until},
        {"library", library},
        {"handler", handler},
        {"deep", deep},
        {"thread", thread},
        {"child", child},
        {"clock", read_clock},
        {"say", say},
        {"kill", send_signal},
    };
    for (int word = 1; word + 1 < argc; word += 2)
        for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
            if (strcmp(argv[word], kinds[i].name) == 0)
                kinds[i].run(strtod(argv[word + 1], NULL));
    return EXIT_SUCCESS;
}
