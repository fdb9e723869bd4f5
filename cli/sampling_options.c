#include "sampling_options.h"

#include "machine/events.h"

int read_sampling_options(const struct sampling_options *options, struct source_options *sources)
{
    /* An event's name depends on the processor, but not on its topology. */
    struct machine machine = {0};
    if (options->events.count > 0)
        machine_identify(&machine);
    struct event_list list = {0};
    int status = 0;
    for (size_t i = 0; status == 0 && i < options->events.count; i++)
        status = event_list_add(&list, options->events.items[i], &machine);
    event_list_free(&list);
    if (status < 0)
        return usage_error("%s", error_text());
    sources->events = options->events.items;
    return apply_model_options(&options->model, &sources->model);
}
