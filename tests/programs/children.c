/* A server whose children are accounted for in different ways.
 *
 *     children waited|ignored|detached COUNT SECONDS   each child spins for SECONDS of CPU time
 *     children threads|processes COUNT                 starts that many, which stay idle
 *
 * It prints its id, starts the children at a line of input, prints "done", and ends with the input.
 * Idle ones are there before the id is printed, and each spins for 0.2 ms at that line. */
#include "base/clock.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void spin(double seconds)
{
    int64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + (int64_t)(seconds * SECOND);
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

static void wait_for_close(int fd)
{
    read(fd, &(char){0}, 1);
}

static void run_child(const char *kind, double seconds)
{
    int ends[2];
    pipe(ends);
    if (fork() == 0) {
        if (strcmp(kind, "detached") != 0 || fork() == 0)
            spin(seconds);
        _exit(0);
    }
    close(ends[1]);
    wait_for_close(ends[0]);
    close(ends[0]);
    wait(NULL);
}

static int go[2], done[2], quit[2];

static void *stay_idle(void *unused)
{
    wait_for_close(go[0]);
    spin(0.0002);
    write(done[1], "", 1);
    wait_for_close(quit[0]);
    return NULL;
}

static void start_idle(bool as_thread)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 << 10);
    pid_t pid = as_thread ? 1 : fork();
    if (pid == 0) {
        close(go[1]);
        close(quit[1]);
        stay_idle(NULL);
        _exit(0);
    }
    if (pid < 0 || (as_thread && pthread_create(&(pthread_t){0}, &attributes, stay_idle, NULL)))
        exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    const char *kind = argv[1];
    long count = strtol(argv[2], NULL, 10);
    bool is_idle = argc == 3;
    if (strcmp(kind, "ignored") == 0)
        signal(SIGCHLD, SIG_IGN);
    pipe(go);
    pipe(done);
    pipe(quit);
    for (long i = 0; is_idle && i < count; i++)
        start_idle(strcmp(kind, "threads") == 0);

    setlinebuf(stdout);
    printf("%d\n", getpid());
    if (getchar() != EOF) {
        close(go[1]);
        for (long i = 0; i < count; i++) {
            if (is_idle)
                read(done[0], &(char){0}, 1);
            else
                run_child(kind, strtod(argv[3], NULL));
        }
        puts("done");
    }
    while (getchar() != EOF)
        continue;
    close(go[1]);
    close(quit[1]);
    while (wait(NULL) > 0)
        continue;
    return 0;
}
