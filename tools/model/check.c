#include "model/check.h"

#include "client/energy.h"
#include "load_run/event_amount.h"
#include "output/html_page.h"
#include "output/model_warnings.h"
#include "output/notice.h"
#include "output/table.h"
#include "util/alloc.h"

enum { MOST_PLOTTED = 3000 };

struct agreement {
    size_t samples, below, above; /* the range */
    double error_sum;
    double seconds, measured_j, estimated_j;
};

static struct estimate estimate_sample(const struct energy_model *model,
                                       const struct power_log *log,
                                       const struct power_sample *sample)
{
    const struct power_curve *curve = best_curve(&model->power, known_inputs(sample->inputs));
    double watts = curve_watts(curve, sample->inputs) * (double)log->platform.cpus;
    return (struct estimate){watts, watts * curve->range.low, watts * curve->range.high};
}

static struct agreement agreement_of(const struct model_check *check, const struct power_log *logs,
                                     size_t count)
{
    struct agreement total = {0};
    for (const struct power_log *log = logs; log < logs + count; log++) {
        struct energy_model model = energy_model_of(&log->platform, check->choice);
        for (const struct power_sample *sample = log->samples; sample < log->samples + log->count;
             sample++) {
            struct estimate estimate = estimate_sample(&model, log, sample);
            total.samples++;
            total.below += sample->watts < estimate.low;
            total.above += sample->watts > estimate.high;
            total.error_sum += fabs(estimate.value / sample->watts - 1);
            total.seconds += sample->seconds;
            total.measured_j += sample->watts * sample->seconds;
            total.estimated_j += estimate.value * sample->seconds;
        }
    }
    return total;
}

static double percent_of_samples(const struct agreement *agreement, double amount)
{
    return 100 * amount / (double)agreement->samples;
}

static double in_range_pct(const struct agreement *agreement)
{
    return percent_of_samples(agreement,
                              (double)(agreement->samples - agreement->below - agreement->above));
}

static double bias_pct(const struct agreement *agreement)
{
    return 100 * (agreement->estimated_j / agreement->measured_j - 1);
}

static void warn_about_log(json_t *warnings, const struct model_choice *choice,
                           const struct power_log *log)
{
    static const char *const covers[] = {"wall power", "only the packages and DRAM"};
    if (log->is_of_packages != choice->fitted.is_of_packages)
        json_append_printf(warnings, "the model estimates %s, but %s measures %s",
                           covers[choice->fitted.is_of_packages], log->meter,
                           covers[log->is_of_packages]);
    if (choice->fitted.curve_count == 0)
        return;

    struct extrapolation count = {0};
    for (size_t i = 0; i < log->count; i++) {
        const double *inputs = log->samples[i].inputs;
        extrapolation_add(&count, &choice->fitted,
                          best_curve(&choice->fitted, known_inputs(inputs)), inputs);
    }
    warn_of_other_processor(warnings, &choice->fitted, &log->platform);
    warn_of_extrapolation(warnings, &choice->fitted, &count);
}

static void warn_of_guessed_packages(const struct model_check *check)
{
    const struct power_logs *logs = check->logs;
    size_t reported = 0;
    for (const struct power_log *log = logs->items; log < logs->items + logs->count; log++) {
        if (!log->guessed_packages || log->platform.packages == reported)
            continue;
        reported = log->platform.packages;
        json_append_printf(check->warnings,
                           "%s: the number of packages is not recorded, and is taken to be %zu; "
                           "--packages sets it",
                           basename(log->name), reported);
    }
}

void model_check_warn(const struct model_check *check)
{
    const struct power_logs *logs = check->logs;
    for (const struct power_log *log = logs->items; log < logs->items + logs->count; log++) {
        json_t *own = must(json_array());
        warn_about_log(own, check->choice, log);
        for (size_t i = 0; i < json_array_size(own); i++)
            json_append_printf(check->warnings, "%s: %s", basename(log->name),
                               json_string_value(json_array_get(own, i)));
        json_decref(own);
    }
    if (!model_is_chosen(check->choice))
        warn_of_guessed_packages(check);
}

static void add_row(struct text_table *table, const char *name, const char *meter,
                    struct agreement agreement)
{
    TABLE_ADD_CELLS(table, name, format_value((double)agreement.samples, "").text,
                    format_value(agreement.measured_j / agreement.seconds, "W").text);
    table_add_cell(table, NULL, "~%s",
                   format_value(agreement.estimated_j / agreement.seconds, "W").text);
    TABLE_ADD_CELLS(table, signed_percent(bias_pct(&agreement)).text);
    table_add_cell(table, NULL, "%.1f%%", percent_of_samples(&agreement, agreement.error_sum));
    table_add_cell(table, NULL, "%.0f%%", in_range_pct(&agreement));
    TABLE_ADD_ROW(table, meter);
}

void model_check_print(FILE *stream, const struct model_check *check)
{
    static const struct table_column columns[] = {
        {"file"},
        {"samples", ALIGN_RIGHT},
        {"measured", ALIGN_RIGHT},
        {"model", ALIGN_RIGHT},
        {"bias", ALIGN_RIGHT},
        {"mean error", ALIGN_RIGHT},
        {"in range", ALIGN_RIGHT},
        {"meter", .style = SGR_DIM},
    };
    const struct power_logs *logs = check->logs;
    struct text_table table = TABLE(stream, 2, columns);
    print_styled(stream, SGR_BOLD, "Measured power and %s\n", check->title);
    for (const struct power_log *log = logs->items; log < logs->items + logs->count; log++)
        add_row(&table, log->name, log->meter, agreement_of(check, log, 1));
    if (logs->count > 1)
        add_row(&table, "all", "", agreement_of(check, logs->items, logs->count));
    table_print(&table);
    print_warnings(stream, 0, check->warnings);
}

static json_t *agreement_to_json(struct agreement agreement)
{
    const struct {
        const char *key;
        double value;
    } members[] = {
        {"samples", (double)agreement.samples},
        {"mean_error_pct", percent_of_samples(&agreement, agreement.error_sum)},
        {"in_range_pct", in_range_pct(&agreement)},
        {"below_range_pct", percent_of_samples(&agreement, (double)agreement.below)},
        {"above_range_pct", percent_of_samples(&agreement, (double)agreement.above)},
        {"bias_pct", bias_pct(&agreement)},
        {"power_w", agreement.measured_j / agreement.seconds},
        {"power_estimate_w", agreement.estimated_j / agreement.seconds},
    };
    json_t *object = must(json_object());
    for (size_t i = 0; i < LENGTH(members); i++)
        json_object_set_new(object, members[i].key, json_quantity(members[i].value));
    return object;
}

/* Pages get shared, so they name files without their directories. */
static json_t *log_to_json(const struct model_check *check, const struct power_log *log,
                           bool is_for_page)
{
    json_t *object = must(json_pack(
        "{so so so sI so}", "file", json_text(is_for_page ? basename(log->name) : log->name),
        "meter", json_text(log->meter), "model_name", json_text(log->platform.processor), "cpus",
        (json_int_t)log->platform.cpus, "basis",
        json_text(energy_model_of(&log->platform, check->choice).basis)));
    json_object_update_new(object, agreement_to_json(agreement_of(check, log, 1)));
    return object;
}

static json_t *report_to_json(const struct model_check *check, bool is_for_page)
{
    const struct power_logs *logs = check->logs;
    json_t *files = must(json_array());
    for (size_t i = 0; i < logs->count; i++)
        json_array_append_new(files, log_to_json(check, &logs->items[i], is_for_page));
    json_t *document = agreement_to_json(agreement_of(check, logs->items, logs->count));
    json_object_update_new(document, json_pack("{so so sO}", "model", json_text(check->title),
                                               "files", files, "warnings", check->warnings));
    return document;
}

json_t *model_check_to_json(const struct model_check *check)
{
    return report_to_json(check, false);
}

static json_t *rounded(double value)
{
    return json_quantity(round(value * 1024) / 1024);
}

EMBED_PAGE(model_page);

/* The page built from web/model, with the data that its types.d.ts describes. */
void model_check_write_page(FILE *stream, const struct model_check *check)
{
    const struct power_logs *logs = check->logs;
    json_t *document = report_to_json(check, true), *points = must(json_array());
    size_t stride = 1 + agreement_of(check, logs->items, logs->count).samples / MOST_PLOTTED;
    double elapsed_s = 0;
    for (const struct power_log *log = logs->items; log < logs->items + logs->count; log++) {
        struct energy_model model = energy_model_of(&log->platform, check->choice);
        for (size_t i = 0; i < log->count; i++) {
            const struct power_sample *sample = &log->samples[i];
            struct estimate estimate = estimate_sample(&model, log, sample);
            elapsed_s += sample->seconds;
            if (i % stride == 0)
                json_array_append_new(points,
                                      json_pack("[oooooo]", rounded(elapsed_s),
                                                rounded(sample->inputs[INPUT_BUSY]),
                                                rounded(sample->watts), rounded(estimate.value),
                                                rounded(estimate.low), rounded(estimate.high)));
        }
    }
    json_object_set_new(document, "points", points);
    html_page_write(stream, model_page, document);
}
