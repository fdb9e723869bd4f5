/* A power model's file; and any other input as a recording, which is fitted, saved and checked. */
#include "fuzz.h"

#include "model/check.h"
#include "model/fit_report.h"
#include "model/read_logs.h"
#include "source/energy/energy_model.h"
#include "source/energy/model_file.h"

#include <math.h>

static void use_model(const struct model_choice *choice)
{
    static const double extremes[][POWER_INPUTS] = {
        {0, NAN, NAN, NAN}, {50, 10, 0, NAN}, {100, 1e5, 1e12, 1e12}};
    struct energy_model model = energy_model_of(&(struct platform){"Xeon", .cpus = 4}, choice);
    insist(model.watts.full > 0 && model.low > 0 && model.low <= 1 && model.high >= 1);
    for (size_t i = 0; i < sizeof extremes / sizeof *extremes; i++) {
        double watts =
            curve_watts(best_curve(&model.power, known_inputs(extremes[i])), extremes[i]);
        insist(isfinite(watts) && watts >= 0);
    }
}

static void fit_and_check(struct power_logs *logs, json_t *warnings)
{
    struct model_choice choice = {0};
    struct model_fit fit;
    assign_folds(logs);
    if (succeeds(model_fit(&fit, logs, warnings))) {
        const char *path = plant("fitted.json", "", 0);
        FILE *stream = fopen(path, "w");
        model_file_write(stream, &fit);
        fclose(stream);
        if (succeeds(model_file_read(&choice.fitted, path)))
            use_model(&choice);
    }
    struct model_check check = {logs, &choice, "a model", warnings};
    model_check_warn(&check);
    model_check_print(nowhere(), &check);
    model_check_write_page(nowhere(), &check);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fresh_directory();
    char *paths[] = {(char *)plant("input", data, size), NULL};
    struct model_choice choice = {0};
    if (succeeds(model_file_read(&choice.fitted, *paths))) {
        use_model(&choice);
    } else if (size > 0 && *data != '{') {
        struct power_logs logs = {0};
        json_t *warnings = json_array();
        if (succeeds(
                power_logs_read(&logs, paths, &(struct file_request){.offset_s = NAN}, warnings)))
            fit_and_check(&logs, warnings);
        json_decref(warnings);
        power_logs_free(&logs);
    }
    return 0;
}
