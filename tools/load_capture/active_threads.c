#include "load_capture/active_threads.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "machine/process_tree.h"
#include "util/alloc.h"

#include <stdlib.h>

/* The fraction of the time between two calls that an active thread runs. A watchdog runs less. */
#define ACTIVE_FRACTION 0.03

size_t count_active_threads(struct thread_activity *activity, pid_t root)
{
    struct thread_id *threads = must(calloc(MAX_TREE_THREADS, sizeof *threads));
    ssize_t count = process_tree_threads(root, threads, MAX_TREE_THREADS);
    json_t *run_times = must(json_object());
    int64_t now_ns = monotonic_ns();
    double min_ns = ACTIVE_FRACTION * (double)(now_ns - activity->time_ns);

    /* A new thread may have replaced one that exited, so it is not counted yet. */
    size_t active = 0;
    for (ssize_t i = 0; i < count; i++) {
        char path[64], text[128];
        uint64_t ns;
        text_format(path, sizeof path, "/proc/%d/task/%d/schedstat", threads[i].process,
                    threads[i].thread);
        if (path_read_text(path, text, sizeof text) < 0 || !scan_u64(&(const char *){text}, &ns))
            continue;
        const json_t *before = json_object_get(activity->run_times, path);
        active += before && (double)ns - json_number_value(before) >= min_ns;
        json_object_set_new(run_times, path, json_real((double)ns));
    }
    free(threads);
    json_decref(activity->run_times);
    *activity = (struct thread_activity){run_times, now_ns};
    return active;
}
