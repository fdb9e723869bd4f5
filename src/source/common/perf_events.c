#include "source/common/perf_events.h"

#include "base/text.h"
#include "machine/perf_access.h"

int add_standard_events(struct event_list *list, struct source_context *context, struct scope scope)
{
    int status =
        event_list_add(list, "cycles,instructions,cache-misses,branch-misses", context->machine);
    if (status == 0 && event_list_add(list, "flops", context->machine) < 0)
        declare_absent(context, scope, "flops", error_text());
    return status;
}

int add_named_events(struct event_list *list, const struct source_context *context)
{
    int status = 0;
    for (const char *const *text = context->options->events; status == 0 && text && *text; text++)
        status = event_list_add(list, *text, context->machine);
    return status;
}

int perf_unavailable(struct source_context *context, int status, bool machine_wide)
{
    struct diagnosis diagnosis = perf_explain(status, machine_wide, context->machine);
    return source_unavailable(context, status, diagnosis.remedy, "%s", diagnosis.reason);
}

void perf_absent(struct source_context *context, struct scope scope, const char *quantity,
                 int status, bool machine_wide)
{
    struct diagnosis diagnosis = perf_explain(status, machine_wide, context->machine);
    char text[ERROR_TEXT_SIZE];
    text_format(text, sizeof text, "%s; %s", diagnosis.reason, diagnosis.remedy);
    declare_absent(context, scope, quantity, text);
}

/* Of the default events, only this one is often truly 0. */
static bool counts_flops(const struct event *flops)
{
    struct event scalar = *flops;
    scalar.part_count = 1;
    struct counters *trial;
    if (counters_open(&scalar, 1, (struct counter_target){COUNT_THREAD}, &trial) < 0)
        return false;
    for (volatile double sum = 0; sum < 100;)
        sum += 1;
    bool counted = counters_read(trial)->rise > 0;
    counters_close(trial);
    return counted;
}

bool zero_is_credible(const struct event *event, const struct machine *machine)
{
    if (!identity_is_guest(&machine->identity) || event_is_software(event) ||
        event->parts[0].code.type == PERF_TYPE_TRACEPOINT)
        return true;
    return strcmp(event->name, "flops") == 0 && counts_flops(event);
}
