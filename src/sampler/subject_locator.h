/* Finds a CPU on which a measured process tree is running, and takes its CPUs in turn. Reading
 * /proc costs more than a visit does, so an answer is reused for a time that grows with the run. */
#pragma once

#include "machine/cpu_times.h"
#include "machine/running_threads.h"
#include "source/source.h"

struct subject_location {
    int cpu;          /* an index into the machine's CPUs; NO_INDEX if no thread is running */
    size_t cpu_count; /* on which it is running */
    bool uses_sibling;
};

struct subject_locator {
    const struct machine *machine;
    const struct source_options *options;
    struct subject_location location;

    struct running_threads running;
    size_t turn;
    int stat_fd; /* of the thread whose turn it is */
    int64_t scanned_ns, checked_ns;

    bool tree_is_large; /* so every busy CPU is taken to be the subject's */
    struct cpu_times times;
    int64_t listed_ns;
};

/* Close it even after a failure. */
int subject_locator_open(struct subject_locator *locator, const struct machine *machine,
                         const struct source_options *options);
void subject_locator_close(struct subject_locator *locator);

/* `elapsed_ns` is the time since the measurement began. With `doubted`, it does not reuse the
 * answer. */
struct subject_location subject_locate(struct subject_locator *locator, int64_t elapsed_ns,
                                       bool doubted);
