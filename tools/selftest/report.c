#include "selftest/report.h"

#include "base/text.h"
#include "load_run/event_amount.h"
#include "output/notice.h"
#include "output/table.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static struct text_table checks_table(FILE *stream)
{
    static const struct table_column columns[] = {
        {"", ALIGN_LEFT, 21},         {"figure", ALIGN_RIGHT, 10}, {"from", ALIGN_LEFT, 12},
        {"against", ALIGN_RIGHT, 10}, {"from", ALIGN_LEFT, 12},    {"off by", ALIGN_RIGHT, 9},
        {"allowed", ALIGN_RIGHT},     {"verdict", ALIGN_RIGHT, 8}};
    struct text_table table = STREAMED_TABLE(stream, 2, columns);
    table.gap = 1; /* which keeps a value beside its source */
    return table;
}

void report_begin(struct selftest *test)
{
    test->checks = must(json_array());
    test->unchecked = must(json_array());
    if (!test->stream)
        return;
    const char *name = machine_name(&test->machine);
    struct text_table table = checks_table(test->stream);
    print_styled(test->stream, NULL, "%s\n\n", name ? name : "this machine");
    table_print_headings(&table);
    fflush(test->stream);
}

static double difference_of(const struct check *check)
{
    double gap = check->subject.value - check->reference.value;
    return check->is_absolute || gap == 0 ? gap : 100 * gap / check->reference.value;
}

static struct value_text format_source_value(const struct source_value *measured, const char *unit)
{
    bool is_long_count = !*unit && measured->value >= 1e6;
    struct value_text bare = is_long_count ? short_amount(prony_trigger_at(PRONY_INSTRUCTIONS),
                                                          measured->value)
                                           : format_value(measured->value, unit),
                      amount;
    text_format(amount.text, sizeof amount.text, "%s%s", measured->is_estimate ? "~" : "",
                bare.text);
    return amount;
}

static void print_row(FILE *stream, const struct check *check, const char *verdict)
{
    struct text_table table = checks_table(stream);
    struct value_text difference = signed_percent(difference_of(check)), allowed = {"-"};
    if (check->is_absolute && !isnan(difference_of(check)))
        text_format(difference.text, sizeof difference.text, "%+.1f %s", difference_of(check),
                    check->unit);
    if (check->range.high > 0)
        text_format(allowed.text, sizeof allowed.text, "%s",
                    check->range.low > 0 ? "range" : "top");
    else if (!isnan(check->allowed))
        text_format(allowed.text, sizeof allowed.text, "%g%s%s", check->allowed,
                    check->is_absolute ? " " : "%", check->is_absolute ? check->unit : "");

    const char *what = check->what + (starts_with(check->what, "system.") ? strlen("system.") : 0);
    TABLE_ADD_CELLS(&table, what, format_source_value(&check->subject, check->unit).text,
                    check->subject.source, format_source_value(&check->reference, check->unit).text,
                    check->reference.source, difference.text, allowed.text);
    table_add_cell(&table, strcmp(verdict, "differs") == 0 ? SGR_WARNING : SGR_GOOD, "%s", verdict);
    table_end_row(&table);
    fflush(stream);
}

static json_t *source_value_to_json(const struct source_value *measured)
{
    return json_pack("{ss so}", "source", measured->source, "value",
                     json_quantity(measured->value));
}

void report_check(struct selftest *test, const struct check *check)
{
    bool has_range = check->range.high > 0, is_judged = has_range || !isnan(check->allowed);
    double truth = check->reference.value;
    bool agrees = has_range ? truth >= check->range.low && truth <= check->range.high
                            : fabs(difference_of(check)) <= check->allowed;
    const char *verdict = !is_judged ? "noted" : agrees ? "agrees" : "differs";
    test->agreed += agrees;
    test->differed += is_judged && !agrees;
    test->outside_range += has_range && !agrees;
    if (test->stream && (!test->load || strcmp(test->load, check->load) != 0))
        fprintf(test->stream, "%s\n", check->load);
    if (test->stream)
        print_row(test->stream, check, verdict);
    test->load = check->load;

    json_t *entry = must(json_pack(
        "{ss ss ss ss so so so so ss}", "part", test->part, "what", check->what, "load",
        check->load, "unit", check->unit, "subject", source_value_to_json(&check->subject),
        "reference", source_value_to_json(&check->reference),
        check->is_absolute ? "deviation" : "deviation_pct", json_quantity(difference_of(check)),
        check->is_absolute ? "allowed" : "allowed_pct", json_quantity(check->allowed), "verdict",
        verdict));
    if (has_range)
        json_object_update_new(
            entry, json_pack("{sf sf}", "low", check->range.low, "high", check->range.high));
    json_array_append_new(test->checks, entry);
}

void report_unchecked(struct selftest *test, const char *what, const char *reason)
{
    json_t *entry = must(
        json_pack("{ss ss so}", "part", test->part, "what", what, "reason", json_text(reason)));
    for (size_t i = 0; i < json_array_size(test->unchecked); i++) {
        if (json_equal(entry, json_array_get(test->unchecked, i))) {
            json_decref(entry);
            return;
        }
    }
    json_array_append_new(test->unchecked, entry);
}

static const char *unchecked_field(const struct selftest *test, size_t index, const char *key)
{
    const char *text =
        json_string_value(json_object_get(json_array_get(test->unchecked, index), key));
    return text ? text : "";
}

/* Consecutive entries with the same reason share a paragraph. */
static void print_unchecked(const struct selftest *test)
{
    char names[1024] = "";
    for (size_t i = 0; i < json_array_size(test->unchecked); i++) {
        const char *reason = unchecked_field(test, i, "reason");
        size_t length = strlen(names);
        text_format(names + length, sizeof names - length, "%s%s", length ? ", " : "",
                    unchecked_field(test, i, "what"));
        if (strcmp(reason, unchecked_field(test, i + 1, "reason")) == 0)
            continue;
        char *paragraph = text_new("%s: %s", names, reason);
        print_paragraph(test->stream, 2, "", "-", paragraph);
        free(paragraph);
        *names = '\0';
    }
}

static void print_summary(const struct selftest *test)
{
    size_t unchecked = json_array_size(test->unchecked);
    if (unchecked > 0)
        fputs("\nNot checked\n", test->stream);
    print_unchecked(test);
    fprintf(test->stream, "\n%zu agreed, %zu differed, %zu not checked%s.\n", test->agreed,
            test->differed, unchecked, test->signal ? "; stopped before the end" : "");
    if (test->outside_range > 0)
        fputs("The built-in power model does not fit this machine; 'prony model calibrate' fits "
              "one.\n",
              test->stream);
    if (test->differed > test->outside_range)
        fputs("If that repeats on an idle machine, please report it, with a 'prony capture'.\n",
              test->stream);
}

void report_end(struct selftest *test, FILE *stream)
{
    if (test->stream)
        print_summary(test);
    else
        json_print(stream,
                   json_pack("{so sO sO sb}", "model_name", json_text(machine_name(&test->machine)),
                             "checks", test->checks, "unchecked", test->unchecked, "stopped",
                             test->signal != 0));
    json_decref(test->checks);
    json_decref(test->unchecked);
}
