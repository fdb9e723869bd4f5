#include "source/perf_common.h"

#include "base/text.h"
#include "machine/perf_access.h"

int add_standard_events(struct event_list *list, struct feed *feed, struct scope scope)
{
    int status =
        event_list_add(list, "cycles,instructions,cache-misses,branch-misses", feed->machine);
    if (status == 0 && event_list_add(list, "flops", feed->machine) < 0)
        feed_absent(feed, scope, "flops", error_text());
    return status;
}

int add_named_events(struct event_list *list, const struct feed *feed)
{
    int status = 0;
    for (const char *const *text = feed->options->events; status == 0 && text && *text; text++)
        status = event_list_add(list, *text, feed->machine);
    return status;
}

int perf_unavailable(struct feed *feed, int status, bool machine_wide)
{
    struct refusal refusal = perf_explain(status, machine_wide, feed->machine);
    return feed_unavailable(feed, status, refusal.remedy, "%s", refusal.reason);
}

void perf_absent(struct feed *feed, struct scope scope, const char *quantity, int status,
                 bool machine_wide)
{
    struct refusal refusal = perf_explain(status, machine_wide, feed->machine);
    char text[ERROR_TEXT_SIZE];
    text_format(text, sizeof text, "%s; %s", refusal.reason, refusal.remedy);
    feed_absent(feed, scope, quantity, text);
}
