#include "model/read_logs.h"

#include "base/text.h"
#include "output/format.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

/* Busy time comes in ticks and meters lag, so short rows are merged into samples of this length,
 * unless that would give too few or too many. */
#define SAMPLE_S 1.0
enum { FEW_SAMPLES = 30, MOST_SAMPLES = 20000 };

#define TIMING_JITTER 0.05

/* The share of a recording that external meters cover. */
#define LEAST_COVERAGE 0.5
#define MOST_COVERAGE  1.2

struct input_files {
    const struct model_columns *items;
    size_t count;
    const struct file_request *request;
    struct platform here;
    json_t *warnings;
};

static bool has_busy_time(const struct model_columns *file)
{
    return file->inputs[INPUT_BUSY].values.count > 0;
}

static bool is_external_meter(const struct model_columns *file)
{
    return !has_busy_time(file) && file->power.values.count > 0;
}

static struct bounds span_of(const struct integral *values, double shift_s)
{
    return (struct bounds){values->points->time_s + shift_s, integral_end(values).time_s + shift_s};
}

static double mean_step_s(const struct integral *values)
{
    return integral_end(values).known_s / (double)values->count;
}

/* Samples follow the rows of whichever is slower, the power or the busy time. */
static void add_samples(struct power_log *log, const struct model_columns *file,
                        const struct model_column *power, double shift_s)
{
    const struct integral *busy = &file->inputs[INPUT_BUSY].values;
    bool follows_power = mean_step_s(&power->values) > mean_step_s(busy);
    const struct integral *rows = follows_power ? &power->values : busy;
    double rows_shift_s = follows_power ? shift_s : 0;
    double total_s = fmin(integral_end(busy).known_s, integral_end(&power->values).known_s);
    double shortest_s = fmax(fmin(SAMPLE_S, total_s / FEW_SAMPLES), total_s / MOST_SAMPLES);

    const struct integral_point *from = rows->points;
    for (const struct integral_point *to = from + 1; to < rows->points + rows->count; to++) {
        double from_s = from->time_s + rows_shift_s, to_s = to->time_s + rows_shift_s;
        if (to->known_s > to[-1].known_s && to_s - from_s < (1 - TIMING_JITTER) * shortest_s)
            continue;
        struct power_sample sample = {
            to_s, to_s - from_s,
            .watts = integral_mean(&power->values, from_s - shift_s, to_s - shift_s)};
        for (int input = 0; input < POWER_INPUTS; input++)
            sample.inputs[input] = integral_mean(&file->inputs[input].values, from_s, to_s);
        power_log_add(log, sample);
        from = to;
    }
    size_t length = strlen(power->name);
    length -= ends_with(power->name, file->series) ? strlen(file->series) : 0;
    text_format(log->meter, sizeof log->meter, "%.*s", (int)length, power->name);
    log->is_of_packages = power->is_of_packages;
}

static struct value_text format_span(const struct model_columns *file, struct bounds span)
{
    struct value_text shown;
    struct tm fields;
    char date[32];
    double start_s = fmin(fmax(file->metadata.origin_s + span.low, 0), UINT32_MAX);
    strftime(date, sizeof date, "%F %T UTC", gmtime_r(&(time_t){(time_t)start_s}, &fields));
    text_format(shown.text, sizeof shown.text, "%s from %s",
                format_value(span.high - span.low, "s").text,
                isnan(file->metadata.origin_s) ? format_value(span.low, "s").text : date);
    return shown;
}

static int no_overlap_error(const struct model_columns *file, const struct model_columns *meter)
{
    return fail(-ERANGE,
                "the times of the files do not overlap: %s covers %s, and %s covers %s. If the "
                "meter's clock is wrong or in another time zone, correct it with --offset",
                file->path, format_span(file, span_of(&file->inputs[INPUT_BUSY].values, 0)).text,
                meter->path, format_span(meter, span_of(&meter->power.values, 0)).text);
}

/* What turns the meter's times into the file's. Without dates, both are taken to start together. */
static int find_shift(const struct input_files *files, const struct model_columns *file,
                      const struct model_columns *meter, double *shift_s)
{
    double ours = file->metadata.origin_s, theirs = meter->metadata.origin_s;
    double offset_s = files->request->offset_s;
    if (isnan(ours) != isnan(theirs) && isnan(offset_s))
        return fail(-EINVAL,
                    "the clocks of %s and %s cannot be aligned, because the times of %s have no "
                    "date. Use --offset to say how long after the recording the meter started",
                    file->path, meter->path, isnan(ours) ? file->path : meter->path);
    *shift_s = (isnan(theirs - ours) ? 0 : theirs - ours) + (isnan(offset_s) ? 0 : offset_s);
    return 0;
}

static int no_power_error(const struct input_files *files, const struct model_columns *file)
{
    if (files->request->columns.power)
        return fail(-ENODATA, "%s has no column of measured power named '%s'", file->path,
                    files->request->columns.power);
    return fail(-ENODATA,
                "%s has no column of measured power%s. Record on a machine with a sensor, add an "
                "external meter's file, or name the column with --power",
                file->path, file->has_estimate ? ", only an estimate" : "");
}

static int check_coverage(const struct input_files *files, const struct model_columns *file,
                          const struct power_log *log)
{
    double covered_s = 0, recorded_s = integral_end(&file->inputs[INPUT_BUSY].values).known_s;
    for (size_t i = 0; i < log->count; i++)
        covered_s += log->samples[i].seconds;
    if (covered_s > MOST_COVERAGE * recorded_s)
        return fail(-EINVAL,
                    "several meters' files cover the same time of %s; give one, or add them up "
                    "into one file",
                    file->path);
    if (covered_s < LEAST_COVERAGE * recorded_s)
        json_append_printf(files->warnings,
                           "the meter covers only %.0f%% of %s; check its clock and time zone",
                           100 * covered_s / recorded_s, basename(file->path));
    return 0;
}

/* An external meter takes the place of the file's own sensor. */
static int add_power(const struct input_files *files, const struct model_columns *file,
                     struct power_log *log)
{
    const struct model_columns *last_meter = NULL;
    for (const struct model_columns *meter = files->items; meter < files->items + files->count;
         meter++) {
        double shift_s;
        if (!is_external_meter(meter))
            continue;
        if (find_shift(files, file, meter, &shift_s) < 0)
            return -EINVAL;
        add_samples(log, file, &meter->power, shift_s);
        last_meter = meter;
    }
    if (last_meter)
        return log->count > 0 ? check_coverage(files, file, log)
                              : no_overlap_error(file, last_meter);
    if (file->power.values.count == 0)
        return no_power_error(files, file);
    add_samples(log, file, &file->power, 0);
    return log->count > 0
               ? 0
               : fail(-ENODATA, "%s has no row with both a plausible busy time and power",
                      file->path);
}

/* A recording gives only the processor's name and the number of CPUs. */
static void identify(const struct input_files *files, const struct model_columns *file,
                     struct power_log *log)
{
    const char *name = file->metadata.model_name;
    size_t cpus = file->metadata.cpu_count ? file->metadata.cpu_count : files->here.cpus;
    struct platform *platform = &log->platform;
    if (!*name && (file == files->items || file[-1].path != file->path))
        json_append_printf(files->warnings,
                           "%s names no processor, so it is taken to be from this "
                           "machine",
                           basename(file->path));
    if (!*name || strcmp(name, files->here.processor) == 0)
        *platform = files->here;
    else
        text_copy(platform->processor, sizeof platform->processor, name);

    if (files->request->packages || file->packages)
        platform->packages = files->request->packages ? files->request->packages : file->packages;
    else
        log->guessed_packages = platform->cpus != cpus;
    platform->cpus = cpus;
    if (log->guessed_packages)
        platform->packages = likely_packages(platform);
}

static int make_logs(struct power_logs *logs, const struct input_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        if (!has_busy_time(&files->items[i]) && !is_external_meter(&files->items[i]))
            return no_power_error(files, &files->items[i]);

    int status = 0;
    for (const struct model_columns *file = files->items;
         status == 0 && file < files->items + files->count; file++) {
        if (has_busy_time(file)) {
            struct power_log *log = PUSH(logs->items, logs->count);
            log->name = text_new("%s%s", file->path, file->series);
            identify(files, file, log);
            status = add_power(files, file, log);
        }
    }
    if (status == 0 && logs->count == 0)
        return fail(-ENODATA, "no file has busy time: add a recording from 'prony log' that has "
                              "system.busy_pct, or name a column busy_pct");
    return status;
}

int power_logs_read(struct power_logs *logs, char *const *paths, const struct file_request *request,
                    json_t *warnings)
{
    struct input_files files = {.request = request, .warnings = warnings};
    struct machine machine;
    int status = machine_open(&machine);
    if (status == 0)
        files.here = platform_of(&machine);
    machine_close(&machine);

    struct columns_list list = {0};
    for (; status == 0 && *paths; paths++) {
        status = model_columns_read(&list, *paths, &request->columns, warnings);
        if (list.count > MAX_MODEL_FILES)
            status = fail(-E2BIG, "more files or series than the limit of %d", MAX_MODEL_FILES);
    }
    files.items = list.items;
    files.count = list.count;
    if (status == 0)
        status = make_logs(logs, &files);
    columns_list_free(&list);
    return status;
}
