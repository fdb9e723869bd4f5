#include "clone/profile_text.h"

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
    return must(json_pack(
        "{sf sI so* so}", "level_pct", level->level_pct, "workers", (json_int_t)level->workers,
        "power_w", level->power_w >= 0.001 ? five_digits(level->power_w) : NULL, "steps", steps));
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

    json_t *document =
        must(json_pack("{si so so* sO* so}", "prony_load", LOAD_PROFILE_VERSION, "source",
                       json_text(source), "machine", *machine ? json_text(machine) : NULL,
                       "comment", json_object_get(kept->document, "comment"), "levels", levels));
    write_object(stream, document, 0);
    fputc('\n', stream);
    json_decref(document);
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
        if (mean.rates[quantity] > 0)
            TABLE_ADD_ROW(&table, load_quantity_name(quantity),
                          short_amount(like, mean.rates[quantity]).text, "",
                          is_cycles
                              ? "per second, replayed as CPU time at the replaying machine's clock"
                              : "per second");
    }
    if (!isnan(level->power_w))
        TABLE_ADD_ROW(&table, "power", format_value(level->power_w, "W").text);
    table_print(&table);
}
