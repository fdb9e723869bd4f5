#include "load_run/event_amount.h"

#include "base/number.h"
#include "base/text.h"
#include "load/load.h"
#include "util/alloc.h"

#include <math.h>
#include <string.h>

static bool is_time(const struct prony_trigger *trigger)
{
    return trigger->unit && strcmp(trigger->unit, "ns") == 0;
}

int parse_event_amount(const struct prony_trigger *trigger, const char *text, uint64_t *amount)
{
    int64_t ns;
    double percent;
    int status = parse_count(text, amount);
    if (status < 0 && is_time(trigger)) {
        if (ends_with(text, "%") && parse_percent(text, &percent) == 0 && percent < 1e9)
            *amount = (uint64_t)llround(percent * 1e7);
        else if (parse_duration(text, &ns) == 0)
            *amount = (uint64_t)ns;
        else
            return fail(-EINVAL,
                        "'%s' is neither a time such as 300ms nor a share of a CPU such "
                        "as 30%%",
                        text);
        status = 0;
    }
    return status == 0 && *amount == 0 ? fail(-ERANGE, "it must be more than 0") : status;
}

struct value_text event_amount(const struct prony_trigger *trigger, double amount)
{
    if (is_time(trigger))
        return format_value(amount / 1e9, "s");
    return format_value(round(amount), trigger->unit ? trigger->unit : "");
}

struct value_text short_amount(const struct prony_trigger *trigger, double amount)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    if (is_time(trigger) || !isfinite(amount))
        return event_amount(trigger, amount);
    size_t power = 0;
    for (; amount >= 999.5 && power + 1 < LENGTH(prefixes); power++)
        amount /= 1000;
    struct value_text result;
    text_format(result.text, sizeof result.text, "%.3g%s%s%s", amount, trigger->unit ? " " : "",
                prefixes[power], trigger->unit ? trigger->unit : "");
    return result;
}

struct value_text signed_percent(double percent)
{
    struct value_text amount = {"-"};
    if (percent >= 1e5)
        return (struct value_text){">+99999%"};
    if (isfinite(percent))
        text_format(amount.text, sizeof amount.text, "%+.*f%%", fabs(percent) < 1000 ? 2 : 0,
                    fabs(percent) < 0.005 ? 0 : percent);
    return amount;
}

double deviation_pct(const struct prony_load_result *result)
{
    return round(result->target) > 0 ? 100 * (result->counted / result->target - 1) : NAN;
}

json_t *load_result_to_json(const struct prony_trigger *trigger,
                            const struct prony_load_result *result)
{
    return must(
        json_pack("{so so so so so so sb}", "unit", json_text(trigger->unit ? trigger->unit : ""),
                  "target", json_quantity(round(result->target)), "result",
                  json_quantity(round(result->counted)), "deviation_pct",
                  json_quantity(deviation_pct(result)), "counted_by", json_text(result->counted_by),
                  "expected", json_quantity(round(result->expected)), "reached", result->reached));
}

char *describe_shortfall(const struct prony_load_result *result, size_t workers)
{
    double share = 100 * load_result_events(result) / result->target;
    bool is_tiny = share < 0.01;
    return text_new("the target for %s was not reached: this machine made %s%.3g%% of it with %zu "
                    "worker%s",
                    result->event, is_tiny ? "under " : "", is_tiny ? 0.01 : share, workers,
                    workers == 1 ? "" : "s");
}
