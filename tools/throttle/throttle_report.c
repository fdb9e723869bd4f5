#include "throttle/throttle_report.h"

#include "base/text.h"
#include "output/notice.h"
#include "util/alloc.h"

#include <stdlib.h>

enum { MAX_LISTED = 20, NOTE_SIZE = 160 };

static const struct {
    const char *key, *words;
} decisions[DECISIONS] = {
    [DECISION_SINGLE] = {"single", "one thread anyway"},
    [DECISION_EXPLICIT] = {"explicit", "its own num_threads"},
    [DECISION_NOT_DYNAMIC] = {"not_dynamic", "dynamic teams off"},
    [DECISION_THREAD_LOCALS] = {"thread_locals", "thread-local variables"},
    [DECISION_UNTRIED] = {"untried", "not tried"},
    [DECISION_KEPT] = {"kept", "needs them all"},
    [DECISION_THROTTLED] = {"throttled", "throttled"},
};

static const char *const shown[] = {"cmd.wall_s", "cmd.cpu_s", "system.energy_j",
                                    SAVED_CPU,    ADDED_TIME,  SAVED_ENERGY};

static double throttled_pct(const struct choice *choice)
{
    return 100 * choice->tallies[TALLY_CUT_NS] / fmax(1, choice->tallies[TALLY_NS]);
}

static json_t *choice_to_json(const struct choice *choice)
{
    const struct whereabouts *at = &choice->whereabouts;
    char *name = choice_name(choice);
    json_t *row = must(json_object());
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        {"name", json_text(name)},
        {"function", json_text(choice->function)},
        {"file", json_text(choice->file)},
        {"line", json_quantity(choice->file ? (double)choice->line : NAN)},
        {"object", json_text(*at->path ? at->path : NULL)},
        {"offset", json_quantity((double)at->offset)},
        {"decision", json_text(decisions[choice->decision].key)},
        {"max_threads", json_quantity(choice->most)},
        {"threads", json_quantity(choice->team)},
        {"calls", json_quantity(choice->tallies[TALLY_CALLS])},
        {"time_s", json_quantity(choice_seconds(choice, TALLY_NS))},
        {"throttled_pct", json_quantity(throttled_pct(choice))},
        {"added_time_estimate_s", json_quantity(choice_seconds(choice, TALLY_ADDED_NS))},
        {"saved_cpu_estimate_s", json_quantity(choice->saved_cpu_s)},
    };
    for (size_t i = 0; i < LENGTH(fields); i++)
        json_object_set_new(row, fields[i].key, fields[i].value);
    free(name);
    return row;
}

json_t *throttled_run_to_json(const struct throttled_run *result, const char *command)
{
    json_t *regions = must(json_array()), *warnings = must(json_array());
    json_t *all = figures_to_json(&result->run.figures), *meters = must(json_object());
    for (size_t i = 0; i < result->choices.count; i++)
        json_array_append_new(regions, choice_to_json(&result->choices.items[i]));
    for (size_t i = 0; i < result->warning_count; i++)
        json_array_append_new(warnings, json_text(result->warnings[i]));
    for (size_t i = 0; i < LENGTH(shown); i++)
        if (json_object_get(all, shown[i]))
            json_object_set(meters, shown[i], json_object_get(all, shown[i]));
    json_decref(all);
    return must(json_pack("{s:o, s:i, s:o, s:o, s:o, s:o}", "command", json_text(command),
                          "exit_code", result->run.exit_code, "max_slowdown_pct",
                          json_quantity(result->max_slowdown_pct), "warnings", warnings, "meters",
                          meters, "regions", regions));
}

/* The name comes last, where a long one spoils no column. */
static void print_choice(FILE *stream, const struct choice *choice)
{
    const struct palette *colours = palette_for(stream);
    bool throttled = choice->decision == DECISION_THROTTLED;
    char team[32], verdict[32], saved[sizeof(struct amount) + 1] = "-";
    text_format(team, sizeof team, "%u of %u", choice->team, choice->most);
    text_copy(verdict, sizeof verdict, decisions[choice->decision].words);
    if (throttled)
        text_format(verdict, sizeof verdict, "throttled for %.0f%%", throttled_pct(choice));
    if (choice->tallies[TALLY_CUT_NS] > 0)
        text_format(saved, sizeof saved, "~%s", format_amount(choice->saved_cpu_s, "s").text);

    fprintf(stream, "  %9s %9s %10s %10s  %s%-19s%s  ",
            format_amount(choice->tallies[TALLY_CALLS], "").text,
            format_amount(choice_seconds(choice, TALLY_NS), "s").text, team, saved,
            throttled ? colours->good : "", verdict, colours->reset);
    char *name = choice_name(choice);
    print_sanitized(stream, name);
    fputc('\n', stream);
    free(name);
}

static void print_choices(FILE *stream, const struct choices *choices)
{
    const struct palette *colours = palette_for(stream);
    fprintf(stream, "  %s%9s %9s %10s %10s  %-19s  %s%s\n", colours->dim, "calls", "time",
            "threads", "CPU saved", "decision", "region", colours->reset);
    for (size_t i = 0; i < choices->count && i < MAX_LISTED; i++)
        print_choice(stream, &choices->items[i]);
    if (choices->count > MAX_LISTED)
        fprintf(stream, "  and %zu shorter, which --json lists\n", choices->count - MAX_LISTED);
    fputc('\n', stream);
}

/* Prints nothing for a missing figure. */
static void print_figure(FILE *stream, const char *label, const struct figure *figure,
                         const char *note)
{
    const struct palette *colours = palette_for(stream);
    if (figure)
        fprintf(stream, "  %-13s %s%11s%s%s%s\n", label, colours->bold, figure_amount(figure).text,
                colours->reset, *note ? "  " : "", note);
}

static void print_added_time(FILE *stream, const struct figure *added, double allowed_pct)
{
    char note[NOTE_SIZE];
    text_format(note, sizeof note, "each region may be %g%% slower", allowed_pct);
    if (added && added->value < 0)
        print_figure(stream, "time saved", &(struct figure){added->record, -added->value}, note);
    else
        print_figure(stream, "time added", added, note);
}

static void print_totals(FILE *stream, const struct throttled_run *result)
{
    const struct figures *figures = &result->run.figures;
    print_figure(stream, "wall time", figures_find(figures, "cmd.wall_s"), "");
    print_figure(stream, "CPU time", figures_find(figures, "cmd.cpu_s"), "");
    print_figure(stream, "system energy", figures_find(figures, "system.energy_j"), "");

    char note[NOTE_SIZE];
    double saved_s = figures_value(figures, SAVED_CPU);
    if (saved_s > 0)
        text_format(note, sizeof note, "%.0f%% of what it would have used, net of Prony's own",
                    100 * saved_s / (saved_s + figures_value(figures, "cmd.cpu_s")));
    else
        text_copy(note, sizeof note, "none: this is what watching and trying cost");
    print_figure(stream, "CPU saved", figures_find(figures, SAVED_CPU), note);
    print_added_time(stream, figures_find(figures, ADDED_TIME), result->max_slowdown_pct);

    const struct figure *energy = figures_find(figures, SAVED_ENERGY);
    if (energy) {
        text_format(note, sizeof note, "%s to %s", format_amount(energy->low, "J").text,
                    format_amount(energy->high, "J").text);
        print_figure(stream, "energy saved", energy, note);
    }
}

void throttled_run_print(FILE *stream, const struct throttled_run *result, const char *command)
{
    const struct palette *colours = palette_for(stream);
    fprintf(stream, "\n%s", colours->bold);
    print_sanitized(stream, command);
    fputs(colours->reset, stream);
    if (result->run.exit_code)
        fprintf(stream, "  (exit status %d)", result->run.exit_code);
    fputs("\n\n", stream);

    const struct choices *choices = &result->choices;
    if (choices->count > 0)
        print_choices(stream, choices);
    print_totals(stream, result);
    fputc('\n', stream);

    if (choices->count > 0 && choices->items->decision == DECISION_UNTRIED)
        print_paragraph(stream, 2, colours->dim, "not tried:",
                        "a region is tried with fewer threads once it has been called some tens of "
                        "times, while the meters show a loaded machine");
    if (choices->count > 0 && !figures_find(&result->run.figures, "system.energy_j"))
        print_paragraph(stream, 2, colours->dim, "not measured:", "energy ('prony info' says why)");
    for (size_t i = 0; i < result->warning_count; i++)
        print_warning(stream, 2, result->warnings[i]);
}
