/* Uses regions and EnergyStat as its arguments say:
 *
 *     +NAME  -NAME       begin and end; a failure prints "error CODE TEXT"
 *     setup MS EVENTS    prony_region_setup
 *     write FILE TEXT    as a script that plays a sensor does
 *     init NS   term     EnergyStat
 *     sleep MS   spin MS   loop TURNS   touch PAGES
 *     until MS           sleeps until that time of the simulated machine, and prints "at TIME"
 *     json   table   values METER   calls-of PATH   await FILE
 *     repeat N { ... }   thread { ... }   fork { ... }   join   exit-thread   distinct N
 *     cancel             of this thread, at its next cancellation point
 *     burn MS            computes for that much CPU time
 *     ignore-children   send   quit (by _exit)
 *     close-all          descriptors but the standard three
 */
#include "base/clock.h"
#include "prony/energystat.h"
#include "prony/region.h"

#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct threads {
    pthread_t ids[64];
    size_t count;
};

static void *perform(void *words);

static int64_t nanoseconds(const char *milliseconds)
{
    return strtoll(milliseconds, NULL, 10) * MILLISECOND;
}

static void check(int status)
{
    if (status < 0)
        printf("error %d %s\n", -status, prony_last_error());
}

static char **closing_brace(char **word)
{
    for (int depth = 0; *word; word++)
        if ((depth += (**word == '{') - (**word == '}')) == 0)
            return word;
    abort();
}

static void print_results(char *(*format)(const struct prony_regions *))
{
    struct prony_regions *regions;
    check(prony_regions_read(&regions));
    char *text = format(regions);
    printf("%s\n", text);
    free(text);
    prony_regions_free(regions);
}

static void print_values(const char *meter)
{
    struct prony_regions *regions;
    check(prony_regions_read(&regions));
    const char *path;
    for (size_t i = 0; (path = prony_regions_path(regions, i)); i++)
        printf("%s %g %u\n", path, prony_regions_value(regions, path, meter),
               (unsigned)prony_regions_flags(regions, path));
    prony_regions_free(regions);
}

static void print_calls(const char *path)
{
    struct prony_regions *regions;
    check(prony_regions_read(&regions));
    printf("%g\n", prony_regions_value(regions, path, "calls"));
    prony_regions_free(regions);
}

static void wait_for_file(const char *path)
{
    while (access(path, F_OK) < 0)
        sleep_until(monotonic_ns() + 5 * MILLISECOND);
}

static void wait_for_simulator(const char *milliseconds)
{
    const char *origin = getenv("SIMULATOR_ORIGIN_NS");
    int64_t origin_ns = origin ? strtoll(origin, NULL, 10) : 0;
    sleep_until(origin_ns + nanoseconds(milliseconds));
    printf("at %f\n", seconds_of(monotonic_ns() - origin_ns));
}

static void spin(const char *milliseconds)
{
    for (int64_t end_ns = monotonic_ns() + nanoseconds(milliseconds); monotonic_ns() < end_ns;)
        continue;
}

static void burn(const char *milliseconds)
{
    int64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + nanoseconds(milliseconds);
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
        continue;
}

static void loop(uint64_t turns)
{
#ifdef __aarch64__
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#else
    while (turns--)
        __asm__ volatile("");
#endif
}

__attribute__((no_sanitize("address", "thread"))) static void touch(size_t pages)
{
    size_t size = pages * (size_t)getpagesize();
    volatile char *bytes = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)bytes, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += (size_t)getpagesize())
        bytes[at] = 1;
}

static void use_distinct_names(long count)
{
    for (long i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "r%ld", i);
        check(prony_region_begin(name));
        prony_region_end(name);
    }
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        abort();
}

static void join(struct threads *threads)
{
    int status;
    while (threads->count > 0)
        pthread_join(threads->ids[--threads->count], NULL);
    while (gettid() == getpid() && wait(&status) > 0)
        if (status != 0)
            abort();
}

static bool take_one_argument(const char *verb, const char *argument)
{
    long number = argument ? strtol(argument, NULL, 10) : 0;
    if (!argument)
        return false;
    if (!strcmp(verb, "sleep"))
        sleep_until(monotonic_ns() + nanoseconds(argument));
    else if (!strcmp(verb, "spin"))
        spin(argument);
    else if (!strcmp(verb, "burn"))
        burn(argument);
    else if (!strcmp(verb, "until"))
        wait_for_simulator(argument);
    else if (!strcmp(verb, "loop"))
        loop((uint64_t)number);
    else if (!strcmp(verb, "touch"))
        touch((size_t)number);
    else if (!strcmp(verb, "distinct"))
        use_distinct_names(number);
    else if (!strcmp(verb, "values"))
        print_values(argument);
    else if (!strcmp(verb, "calls-of"))
        print_calls(argument);
    else if (!strcmp(verb, "await"))
        wait_for_file(argument);
    else if (!strcmp(verb, "init"))
        check(energyDaemonInit((int)number));
    else
        return false;
    return true;
}

/* Gives the last word that it used. */
static char **step(char **word, struct threads *threads)
{
    if (**word == '+' || **word == '-') {
        check(**word == '+' ? prony_region_begin(*word + 1) : prony_region_end(*word + 1));
    } else if (!strcmp(*word, "setup")) {
        check(prony_region_setup(&(struct prony_region_options){sizeof(struct prony_region_options),
                                                                nanoseconds(word[1]), word[2]}));
        return word + 2;
    } else if (!strcmp(*word, "write")) {
        write_file(word[1], word[2]);
        return word + 2;
    } else if (!strcmp(*word, "repeat")) {
        for (long count = strtol(word[1], NULL, 10); count > 0; count--)
            perform(word + 3);
        return closing_brace(word + 2);
    } else if (!strcmp(*word, "thread")) {
        pthread_create(&threads->ids[threads->count++], NULL, perform, word + 2);
        return closing_brace(word + 1);
    } else if (!strcmp(*word, "fork")) {
        fflush(stdout);
        if (fork() == 0)
            exit(perform(word + 2) != NULL);
        return closing_brace(word + 1);
    } else if (!strcmp(*word, "join")) {
        join(threads);
    } else if (!strcmp(*word, "exit-thread")) {
        pthread_exit(NULL);
    } else if (!strcmp(*word, "cancel")) {
        pthread_cancel(pthread_self());
    } else if (!strcmp(*word, "close-all")) {
        closefrom(3);
    } else if (!strcmp(*word, "ignore-children")) {
        signal(SIGCHLD, SIG_IGN);
    } else if (!strcmp(*word, "send")) {
        prony_regions_send();
    } else if (!strcmp(*word, "quit")) {
        _exit(0);
    } else if (!strcmp(*word, "term")) {
        energyDaemonTerm();
    } else if (!strcmp(*word, "json") || !strcmp(*word, "table")) {
        print_results(**word == 'j' ? prony_regions_json : prony_regions_table);
    } else if (take_one_argument(word[0], word[1])) {
        return word + 1;
    } else {
        abort();
    }
    return word;
}

static void *perform(void *words)
{
    struct threads threads = {0};
    for (char **word = words; *word && **word != '}'; word++)
        word = step(word, &threads);
    return NULL;
}

int main(int argc, char **argv)
{
    setlocale(LC_ALL, "");
    return perform(argv + 1) != NULL;
}
