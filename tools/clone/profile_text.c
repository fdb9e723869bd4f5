#include "clone/profile_text.h"

#include "load/registry.h"
#include "load_run/event_amount.h"
#include "output/json.h"
#include "output/table.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* More digits would only be noise. */
static json_t *five_digits(double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.5g", value);
    return json_real(strtod(text, NULL));
}

static json_t *estimates_to_json(const struct load_level *level)
{
    json_t *object = must(json_object());
    for (size_t i = 0; i < PROBED_ESTIMATES; i++) {
        const struct probed_estimate *estimate = &level->estimates[i];
        json_object_set_new(object, probed_estimate_keys[i],
                            json_pack("{so so so}", "value", five_digits(estimate->value), "low",
                                      five_digits(estimate->low), "high",
                                      five_digits(estimate->high)));
    }
    return object;
}

static json_t *level_to_json(const struct load_level *level)
{
    struct load_step mean = load_level_mean(level);
    json_t *steps = must(json_array());
    for (const struct load_step *step = level->steps; step < level->steps + level->step_count;
         step++) {
        json_t *object = must(json_pack("{so}", "seconds", five_digits(step->seconds)));
        for (size_t i = 0; i < LOAD_QUANTITIES; i++) {
            size_t quantity = (i + USER_CYCLES) % LOAD_QUANTITIES; /* work comes first */
            if (mean.rates[quantity] > 0)
                json_object_set_new(object, load_quantity_name(quantity),
                                    five_digits(step->rates[quantity]));
        }
        json_array_append_new(steps, object);
    }
    bool has_core = level->core.ipc > 0;
    return must(json_pack("{sf sI so* ss* so* so* so}", "level_pct", level->level_pct, "workers",
                          (json_int_t)level->workers, "power_w",
                          level->power_w >= 0.001 ? five_digits(level->power_w) : NULL,
                          "core_model", has_core ? level->core.model : NULL, "core_ipc",
                          has_core ? five_digits(level->core.ipc) : NULL, "probed",
                          level->is_probed ? estimates_to_json(level) : NULL, "steps", steps));
}

static void write_value(FILE *stream, const char *key, json_t *value, int indent);

/* A negative indent keeps it on one line. */
static void write_object(FILE *stream, json_t *object, int indent)
{
    const char *key, *separator = "";
    json_t *value;
    fputc('{', stream);
    json_object_foreach (object, key, value) {
        if (indent < 0)
            fprintf(stream, "%s\"%s\": ", *separator ? ", " : "", key);
        else
            fprintf(stream, "%s\n%*s\"%s\": ", separator, indent + 2, "", key);
        write_value(stream, key, value, indent + 2);
        separator = ",";
    }
    if (indent >= 0)
        fprintf(stream, "\n%*s", indent, "");
    fputc('}', stream);
}

static void write_value(FILE *stream, const char *key, json_t *value, int indent)
{
    bool is_steps = strcmp(key, "steps") == 0;
    if (is_steps || strcmp(key, "levels") == 0) {
        for (size_t i = 0; i < json_array_size(value); i++) {
            fprintf(stream, "%s\n%*s", i ? "," : "[", indent + 2, "");
            write_object(stream, json_array_get(value, i), is_steps ? -1 : indent + 2);
        }
        fprintf(stream, "\n%*s]", indent, "");
    } else if (json_is_object(value) && strcmp(key, "probed") == 0) {
        write_object(stream, value, indent);
    } else if (json_is_object(value) && strstr(key, "_estimate_")) {
        write_object(stream, value, -1);
    } else if (json_is_number(value)) {
        fprintf(stream, "%.15g", json_number_value(value));
    } else {
        json_write(stream, value, 0, JSON_EXACT);
    }
}

static double level_pct_of(const json_t *level)
{
    const json_t *field = json_object_get(level, "level_pct");
    if (json_is_string(field))
        return strtod(json_string_value(field), NULL);
    return field ? json_number_value(field) : 100;
}

void load_profile_write(FILE *stream, const struct load_profile *kept,
                        const struct load_level *level, const char *source, const char *machine)
{
    json_t *levels = must(json_array()), *old = json_object_get(kept->document, "levels");
    size_t position = 0;
    for (size_t i = 0; i < json_array_size(old); i++) {
        double level_pct = level_pct_of(json_array_get(old, i));
        if (level_pct != level->level_pct)
            json_array_append(levels, json_array_get(old, i));
        position = level_pct < level->level_pct ? json_array_size(levels) : position;
    }
    json_array_insert_new(levels, position, level_to_json(level));

    /* The oldest version that fits, which more releases can read. */
    bool is_version_1 = level->core.ipc == 0 && !level->is_probed &&
                        json_number_value(json_object_get(kept->document, "prony_load")) <= 1;
    json_t *document =
        must(json_pack("{si so so* sO* so}", "prony_load", is_version_1 ? 1 : LOAD_PROFILE_VERSION,
                       "source", json_text(source), "machine", *machine ? json_text(machine) : NULL,
                       "comment", json_object_get(kept->document, "comment"), "levels", levels));
    write_object(stream, document, 0);
    fputc('\n', stream);
    json_decref(document);
}

static struct value_text estimate_text(size_t index, double value)
{
    struct value_text text = format_value(value, "B");
    if (index == STALL_PCT)
        snprintf(text.text, sizeof text.text, "%.0f%%", value);
    return text;
}

static void add_estimates(struct text_table *table, const struct load_level *level)
{
    static const char *const labels[] = {[STALL_PCT] = "stalled on memory",
                                         [MEMORY_TRAFFIC] = "memory traffic",
                                         [CACHE_FOOTPRINT] = "cache footprint"};
    static const char *const remarks[] = {[STALL_PCT] = "of CPU time; ",
                                          [MEMORY_TRAFFIC] = "per second; ",
                                          [CACHE_FOOTPRINT] = "per worker; "};
    for (size_t i = 0; i < PROBED_ESTIMATES; i++) {
        const struct probed_estimate *estimate = &level->estimates[i];
        char *value = text_new("~%s", estimate_text(i, estimate->value).text);
        char *remark =
            text_new("%sprobed: %s to %s", remarks[i], estimate_text(i, estimate->low).text,
                     estimate_text(i, estimate->high).text);
        TABLE_ADD_ROW(table, labels[i], value, "", remark);
        free(value);
        free(remark);
    }
}

void load_level_print(FILE *stream, const struct load_level *level)
{
    struct load_step mean = load_level_mean(level);
    fprintf(stream, "level %g%%, %s in %zu step%s, %zu worker%s\n", level->level_pct,
            format_value(mean.seconds, "s").text, level->step_count,
            level->step_count == 1 ? "" : "s", level->workers, level->workers == 1 ? "" : "s");
    struct text_table table = report_table(stream);
    for (size_t i = 0; i < LOAD_QUANTITIES; i++) {
        size_t quantity = (i + USER_CYCLES) % LOAD_QUANTITIES;
        bool is_cycles = quantity >= USER_CYCLES;
        const struct prony_trigger *like =
            prony_trigger_at(is_cycles ? PRONY_INSTRUCTIONS : quantity);
        bool is_probed =
            quantity == STALL_CYCLES || (level->is_probed && MEMORY_EVENTS & EVENT_BIT(quantity));
        if (mean.rates[quantity] > 0 && !is_probed)
            TABLE_ADD_ROW(&table, load_quantity_name(quantity),
                          short_amount(like, mean.rates[quantity]).text, "",
                          is_cycles
                              ? "per second, replayed as CPU time at the replaying machine's clock"
                              : "per second");
    }
    if (level->is_probed)
        add_estimates(&table, level);
    if (!isnan(level->power_w))
        TABLE_ADD_ROW(&table, "power", format_value(level->power_w, "W").text);
    table_print(&table);
}
