/* Stands in for the kernel of a machine that tests/cli/helpers/simulator.py has written into a
 * tree. */
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define INTERPOSED __attribute__((visibility("default")))

/* The function that one of ours hides. Those with offsets are known to the linker as NAME64. */
#define NEXT(function)   NEXT_AS(function, #function)
#define NEXT64(function) NEXT_AS(function, #function "64")
#define NEXT_AS(function, symbol)                                                                  \
    __extension__({                                                                                \
        static void *_Atomic next;                                                                 \
        if (!next)                                                                                 \
            next = dlsym(RTLD_NEXT, symbol);                                                       \
        (__typeof__(&(function)))next;                                                             \
    })

enum { MAX_DESCRIPTORS = 1 << 16 };

/* A negative errno as the C library reports it. */
static inline long with_errno(long result)
{
    if (result < 0)
        errno = (int)-result;
    return result < 0 ? -1 : result;
}

/* tree.c */

/* Empty in a process that is not being simulated. */
const char *tree_root(void);

/* Whether the process is to believe that the tree is the machine that it runs on. */
bool tree_is_live(void);

/* Seconds on the machine's clock. */
long double tree_now(void);

/* The path itself, or the same one within the tree. */
const char *tree_redirect(const char *path, char buffer[PATH_MAX]);

/* Gives the text of a file of the tree, to be freed, or NULL. */
char *tree_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *descriptor_text(int fd);

/* Records that something was read, for a test that wants the truth at that instant. */
void tree_log(long double time, const char *what, uint64_t detail);

/* formula.c */

struct evaluation {
    long double time, reads, cpus;
    long double result;
    char *text; /* what the formula printed; to be freed */
    size_t length;
};

/* Runs the formula up to the end of its line. Gives zero, or the negative errno that it chose. */
int evaluate(const char *formula, struct evaluation *evaluation);

/* The rest of the line that starts with `key` and a blank, or else with "* "; or NULL. */
const char *formula_for(const char *table, const char *key);

/* perf.c */

struct perf_event_attr;
int fake_perf_open(const struct perf_event_attr *attributes, pid_t pid, int cpu, int group_fd,
                   unsigned long flags);
bool is_fake_event(int fd);
ssize_t fake_perf_read(int fd, void *buffer, size_t size);
void fake_perf_enable(int fd, bool enabled);
void fake_perf_close(int fd);
