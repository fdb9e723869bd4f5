/* The results of regions in memory: those of one process, or the sum of several. */
#pragma once

#include "base/statistics.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    MAX_REGIONS = 4096,
    MAX_REGION_DEPTH = 64,
    MAX_REGION_NAME = 100,
    MAX_REGION_PATH = MAX_REGION_DEPTH * (MAX_REGION_NAME + 1),
    MAX_REGION_EVENTS = 8,
    MAX_REGION_METERS = 24,
    MAX_REGION_THREADS = 4096, /* in a row */
    MAX_MISTAKE_TEXT = 2 * MAX_REGION_NAME + 64,
};

/* The structs up to region_row also pass between processes, so they have no implicit padding. */

/* The main thread is 0. The others have their OpenMP number, or else count from 1. */
struct thread_label {
    uint32_t number, is_openmp;
    int64_t tid;
};

static inline bool same_thread(struct thread_label one, struct thread_label other)
{
    return one.number == other.number && one.is_openmp == other.is_openmp;
}

struct thread_figures {
    struct thread_label label;
    double calls, time_s, cpu_s;
};

/* One column of values. Power and the spread over threads are derived, and have none. */
struct region_meter {
    char name[64], source[24];
    int64_t quality;
    double low, high; /* an estimate's range, as multiples of its value; else 0 */
};

/* Every report starts with these columns. */
enum { COLUMN_THREAD_TIME, COLUMN_WALL_TIME, COLUMN_CPU_TIME, STANDARD_COLUMNS };

enum row_flag {
    ROW_BRIEF = 1,
    ROW_SHARED = 2,
    ROW_INHERITED = 4, /* open at a fork, so the parent process has counted it too */
};

enum { NO_PARENT = -1 };

struct region_figures {
    char name[MAX_REGION_NAME + 4];
    int32_t parent; /* the index of an earlier row, or NO_PARENT */
    uint32_t flags;
    int64_t first_ns, last_ns; /* when it was first and last open; 0 if unknown */
    double calls;
    double values[MAX_REGION_METERS]; /* NAN if unknown */
};

struct region_row {
    struct region_figures figures;
    int depth;
    struct thread_figures *threads; /* in order of their labels */
    size_t thread_count;
};

struct region_report {
    struct region_meter meters[MAX_REGION_METERS];
    size_t meter_count;
    struct region_row *rows;
    size_t row_count;

    int64_t mistakes;
    char first_mistake[MAX_MISTAKE_TEXT];
    char uncounted_children[128]; /* why some child processes may be missing; or empty */
};

/* Has the standard columns, and no rows. */
void region_report_init(struct region_report *report);
void region_report_free(struct region_report *report);

/* Returns the index of the column of that name, or -1 if there is none. The second adds it if it is
 * new and there is room. */
int region_report_find_column(const struct region_report *report, const char *name);
int region_report_column(struct region_report *report, const struct region_meter *meter);

/* The new row's values are unknown. Returns NULL for a parent that is not a row yet, beyond the
 * limits, or if memory runs out. */
struct region_row *region_report_add_row(struct region_report *report, int32_t parent,
                                         const char *name);

/* Adds to the figures of the thread with that label. Returns false if memory runs out. */
bool region_row_add_thread(struct region_row *row, const struct thread_figures *thread);

/* NAN for column -1. */
double region_row_value(const struct region_row *row, int column);

/* The rows' indices in display order, each before those nested in it. The caller frees the array.
 * Returns NULL if memory runs out. */
size_t *region_report_order(const struct region_report *report);

/* How evenly time was spread over threads or ranks. Start it zeroed. */
struct balance {
    struct running_stats times;
    size_t slowest;
};

void balance_add(struct balance *balance, size_t member, double time_s);

/* By how much the slowest exceeds the mean. */
double balance_imbalance_pct(const struct balance *balance);

/* Its members are indices into the row's threads. */
struct balance region_row_balance(const struct region_row *row);

/* "thread 2" or "OpenMP thread 2". */
struct thread_title {
    char text[32];
};

struct thread_title thread_title(struct thread_label label);
