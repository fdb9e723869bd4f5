#include "model/fit_report.h"

#include "base/text.h"
#include "output/table.h"
#include "source/energy/model_file.h"
#include "util/alloc.h"

#include <math.h>

static void write_text(FILE *stream, const char *key, const char *text)
{
    json_t *value = must(json_text(text));
    fprintf(stream, "  \"%s\": ", key);
    json_write(stream, value, JSON_ENCODE_ANY, JSON_EXACT);
    fputs(",\n", stream);
    json_decref(value);
}

static void write_list(FILE *stream, const char *key, const double *values, int count, double scale)
{
    fprintf(stream, "\"%s\": [", key);
    for (int i = 0; i < count; i++)
        fprintf(stream, "%s%.5g", i ? ", " : "", values[i] * scale);
    fputc(']', stream);
}

static void write_curve(FILE *stream, const struct power_curve *curve, double cpus)
{
    static const char next[] = ",\n      ";
    fputs("    {\n      ", stream);
    write_list(stream, "watts", curve->watts, CURVE_KNOTS, cpus);
    if (curve->inputs & INPUT_BIT(INPUT_CLOCK)) {
        fputs(next, stream);
        write_list(stream, "clock_watts", curve->clock_watts, CURVE_KNOTS, cpus);
        fprintf(stream, "%s\"reference_mhz\": %g, \"clock_exponent\": %g", next,
                curve->reference_mhz, curve->clock_exponent);
    }
    if (curve->inputs & INPUT_BIT(INPUT_INSTRUCTIONS))
        fprintf(stream, "%s\"instruction_nj\": %.5g", next, curve->instruction_j * 1e9);
    if (curve->inputs & INPUT_BIT(INPUT_CACHE_MISSES))
        fprintf(stream, "%s\"cache_miss_nj\": %.5g", next, curve->cache_miss_j * 1e9);
    fprintf(stream, "%s\"error_pct\": %.3g, \"low\": %.3f, \"high\": %.3f\n    }", next,
            curve->error_pct, floor(curve->range.low * 1e3) / 1e3,
            ceil(curve->range.high * 1e3) / 1e3);
}

static void write_seen(FILE *stream, const struct power_model *model)
{
    fputs("  \"seen\": {", stream);
    for (int input = 0; input < POWER_INPUTS; input++) {
        struct bounds seen = model->seen[input];
        if (isnan(seen.low))
            continue;
        fputs(input == INPUT_BUSY ? "\n    " : ",\n    ", stream);
        write_list(stream, input_names[input].key, (double[]){seen.low, seen.high}, 2, 1);
    }
    fputs("\n  },\n", stream);
}

void model_file_write(FILE *stream, const struct model_fit *fit)
{
    const struct power_model *model = &fit->model;
    const struct platform *platform = &model->platform;
    fprintf(stream, "{\n  \"prony_model\": %d,\n", MODEL_FILE_VERSION);
    write_text(stream, "processor", platform->processor);
    write_text(stream, "microarchitecture", platform->microarchitecture);
    fprintf(stream, "  \"cpus\": %zu,\n  \"guest\": %s,\n", platform->cpus,
            platform->is_guest ? "true" : "false");
    write_text(stream, "measured", model->is_of_packages ? "packages" : "wall");
    write_text(stream, "meter", fit->meter);
    fprintf(stream, "  \"samples\": %zu,\n  \"folds\": %zu,\n", fit->samples, fit->folds);
    write_seen(stream, model);
    fputs("  ", stream);
    write_list(stream, "busy_pct", curve_knots_pct, CURVE_KNOTS, 1);
    fputs(",\n  \"curves\": [\n", stream);
    for (size_t i = 0; i < model->curve_count; i++) {
        write_curve(stream, &model->curves[i], (double)platform->cpus);
        fputs(i + 1 < model->curve_count ? ",\n" : "\n  ]\n}\n", stream);
    }
}

static struct value_text list_inputs(unsigned inputs)
{
    struct value_text list = {""};
    for (int input = 0; input < POWER_INPUTS; input++) {
        size_t length = strlen(list.text);
        if (inputs & INPUT_BIT(input))
            text_format(list.text + length, sizeof list.text - length, "%s%s", length ? ", " : "",
                        input_names[input].words);
    }
    return list;
}

void model_fit_print(FILE *stream, const struct model_fit *fit)
{
    static const struct table_column columns[] = {
        {"inputs"}, {"mean error", ALIGN_RIGHT}, {"90% range", ALIGN_RIGHT}};
    const struct power_model *model = &fit->model;
    const double *watts = model->curves->watts;
    double cpus = (double)model->platform.cpus;
    print_styled(stream, SGR_BOLD, "%s, %zu CPUs\n", model->platform.processor,
                 model->platform.cpus);
    print_styled(stream, NULL, "Fitted to %zu samples of %s (%s), at %.0f to %.0f%% busy.\n",
                 fit->samples, fit->meter,
                 model->is_of_packages ? "packages and DRAM" : "wall power",
                 model->seen[INPUT_BUSY].low, model->seen[INPUT_BUSY].high);
    fprintf(stream, "The model gives ~%s when idle and ~%s at full load.\n\n",
            format_value(watts[0] * cpus, "W").text,
            format_value(watts[CURVE_KNOTS - 1] * cpus, "W").text);

    struct text_table table = TABLE(stream, 2, columns);
    for (const struct power_curve *curve = model->curves;
         curve < model->curves + model->curve_count; curve++) {
        TABLE_ADD_CELLS(&table, list_inputs(curve->inputs).text);
        table_add_cell(&table, NULL, "%.1f%%", curve->error_pct);
        table_add_cell(&table, NULL, "%.2fx to %.2fx", curve->range.low, curve->range.high);
        table_end_row(&table);
    }
    table_print(&table);
    fprintf(stream, "\nThe errors are from %zu-fold cross-validation.\n", fit->folds);
}

static json_t *curve_to_json(const struct power_curve *curve)
{
    json_t *inputs = must(json_array());
    for (int input = 0; input < POWER_INPUTS; input++)
        if (curve->inputs & INPUT_BIT(input))
            json_array_append_new(inputs, json_string(input_names[input].key));
    return json_pack("{so sf sf sf}", "inputs", inputs, "mean_error_pct", curve->error_pct, "low",
                     curve->range.low, "high", curve->range.high);
}

json_t *model_fit_to_json(const struct model_fit *fit, json_t *warnings)
{
    json_t *curves = must(json_array());
    for (size_t i = 0; i < fit->model.curve_count; i++)
        json_array_append_new(curves, curve_to_json(&fit->model.curves[i]));
    return json_pack("{so sI sI sf so sO}", "meter", json_text(fit->meter), "samples",
                     (json_int_t)fit->samples, "folds", (json_int_t)fit->folds, "mean_error_pct",
                     best_curve(&fit->model, ~0U)->error_pct, "curves", curves, "warnings",
                     warnings);
}
