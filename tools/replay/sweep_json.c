#include "replay/sweep_json.h"

#include "base/text.h"
#include "efficiency/result.h"
#include "load/trigger_mix.h"
#include "load_run/event_amount.h"
#include "util/alloc.h"
#include "util/hash_index.h"

#include <inttypes.h>
#include <sys/utsname.h>

/* Stored results hold this hash, so it must never change. */
static uint64_t hash_json(json_t *value)
{
    const char *key;
    json_t *member;
    uint64_t hash = 0;
    char text[32];
    json_object_foreach (value, key, member) {
        if (!has_word("source machine comment", key))
            hash += hash_text(hash_json(member), key);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        hash = hash_text(hash + hash_json(json_array_get(value, i)), ",");
    if (!json_is_number(value))
        return hash_text(hash, json_string_value(value));
    text_format(text, sizeof text, "%.12g", json_number_value(value));
    return hash_text(hash, text);
}

struct profile_id profile_id_of(const struct load_profile *profile)
{
    struct profile_id id;
    text_format(id.text, sizeof id.text, "%016" PRIx64, hash_json(profile->document));
    return id;
}

static json_t *errors_to_json(const struct running_stats *ratios)
{
    struct error_summary errors = summarize_errors(ratios);
    return json_pack("{so so so}", "mean_pct", json_quantity(errors.mean_pct), "max_pct",
                     json_quantity(errors.max_pct), "cv_pct", json_quantity(errors.cv_pct));
}

static json_t *level_to_json(const struct level_report *report)
{
    json_t *events = must(json_object());
    for (size_t i = 0; i < report->outcome_count; i++) {
        const struct load_outcome *outcome = &report->outcomes[i];
        json_t *event = load_result_to_json(prony_trigger_at(outcome->event), &outcome->result);
        json_object_set_new(event, "each_second", errors_to_json(&outcome->ratios));
        json_object_set_new(events, outcome->result.event, event);
    }
    return must(json_pack(
        "{so so so sI sf so sb sb so so so ss so}", "level_pct", json_quantity(report->level_pct),
        "of_maximum_pct", json_quantity(report->of_maximum_pct), "throughput_pct",
        json_quantity(report->throughput_pct), "workers", (json_int_t)report->workers, "wall_s",
        report->seconds, "clock_mhz", json_quantity(report->clock_mhz), "reached", report->reached,
        "disturbed", report->disturbed, "events", events, "work_units", json_quantity(report->work),
        "meters", figures_to_json(&report->figures), "energy_meter", report->energy_meter,
        "power_error_pct", json_quantity(report->power_error_pct)));
}

static json_t *machine_to_json(const struct sweep *sweep)
{
    struct utsname system = {0};
    uname(&system);
    return json_pack("{so sI so so}", "host", json_text(system.nodename), "cpus",
                     (json_int_t)sweep->cpus, "architecture", json_text(system.machine), "kernel",
                     json_text(system.release));
}

json_t *sweep_to_json(const struct sweep *sweep)
{
    const struct mix_method *method;
    mix_method_find(sweep->options.method, &method);
    json_t *levels = must(json_array());
    for (size_t i = 0; i < sweep->level_count; i++)
        json_array_append_new(levels, level_to_json(&sweep->levels[i]));

    int64_t duration_ns = sweep->options.duration_ns;
    json_t *document = json_document(&replay_result_format);
    json_object_update_new(
        document,
        must(json_pack(
            "{s{so ss} so so ss so so so so so sb sO}", "profile", "name", json_text(sweep->path),
            "id", profile_id_of(sweep->profile).text, "machine", machine_to_json(sweep),
            "model_name", json_text(sweep->machine), "method", method->name, "duration_s",
            json_quantity(duration_ns ? seconds_of(duration_ns) : NAN), "max_throughput_pct",
            json_quantity(sweep->maximum_pct > 0 ? sweep->maximum_pct : NAN), "work_of",
            json_text(sweep->work_name), "levels", levels, "power_error_summary",
            sweep->power_ratios.count ? errors_to_json(&sweep->power_ratios) : json_null(),
            "stopped", sweep->is_cut_short, "warnings", sweep->warnings)));
    return document;
}
