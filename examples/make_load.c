/* Causes 50,000 page faults over half a second, on two threads, and says how it went. */
#include <prony/load.h>

#include <stdio.h>

int main(void)
{
    struct prony_load *load;
    struct prony_load_options options = {
        .size = sizeof options,
        .workers = 2,
        .duration_ns = 500000000,
    };
    if (prony_load_trigger("page-faults", 50000, &options, &load) < 0 || prony_load_run(load) < 0) {
        fprintf(stderr, "%s\n", prony_last_error());
        return 1;
    }

    const struct prony_load_result *result = prony_load_result(load, 0);
    printf("%.0f of %.0f %s in %.2f s, by %s\n", result->counted, result->target, result->event,
           result->seconds, result->counted_by);
    prony_load_close(load);
    return 0;
}
