/* Parses and formats amounts of an event, as text and as JSON. */
#pragma once

#include "output/format.h"
#include "output/json.h"
#include "prony/load.h"

/* A count or a size; for time also a duration, or a percentage of a second. */
int parse_event_amount(const struct prony_trigger *trigger, const char *text, uint64_t *amount);

struct value_text event_amount(const struct prony_trigger *trigger, double amount);

/* Three significant digits and an SI prefix, for rates and costs. */
struct value_text short_amount(const struct prony_trigger *trigger, double amount);

/* With its sign; "-" for NAN. */
struct value_text signed_percent(double percent);

/* NAN where the event was not counted. */
double deviation_pct(const struct prony_load_result *result);

json_t *load_result_to_json(const struct prony_trigger *trigger,
                            const struct prony_load_result *result);

/* The warning for a target that was not reached. Free it. */
char *describe_shortfall(const struct prony_load_result *result, size_t workers);
