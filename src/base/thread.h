#pragma once

#include <pthread.h>
#include <signal.h>

/* Starts a thread with every signal blocked, so that the program's own threads receive them. A
 * `stack_size` of 0 takes the default. Returns zero or a negative errno, and leaves no message. */
static inline int thread_start(pthread_t *thread, size_t stack_size, void *(*run)(void *),
                               void *argument)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (stack_size > 0)
        pthread_attr_setstacksize(&attributes, stack_size);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return -error;
}
