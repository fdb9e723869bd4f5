#include "load_capture/active_threads.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "machine/process_tree.h"
#include "util/alloc.h"

#include <stdlib.h>

/* Of the time between two calls. A thread that only keeps watch uses less. */
#define ACTIVE_SHARE 0.03

size_t count_active_threads(struct activity *activity, pid_t root)
{
    struct thread_id *threads = must(calloc(MAX_TREE_THREADS, sizeof *threads));
    ssize_t count = process_tree_threads(root, threads, MAX_TREE_THREADS);
    json_t *run_times = must(json_object());
    int64_t now_ns = monotonic_ns();
    double least_ns = ACTIVE_SHARE * (double)(now_ns - activity->time_ns);

    /* A new thread may have taken over from one that has ended, so it is not counted yet. */
    size_t active = 0;
    for (ssize_t i = 0; i < count; i++) {
        char path[64], text[128];
        uint64_t ns;
        text_format(path, sizeof path, "/proc/%d/task/%d/schedstat", threads[i].process,
                    threads[i].thread);
        if (path_read_text(path, text, sizeof text) < 0 || !scan_u64(&(const char *){text}, &ns))
            continue;
        const json_t *before = json_object_get(activity->run_times, path);
        active += before && (double)ns - json_number_value(before) >= least_ns;
        json_object_set_new(run_times, path, json_real((double)ns));
    }
    free(threads);
    json_decref(activity->run_times);
    *activity = (struct activity){run_times, now_ns};
    return active;
}
