#include "model_options.h"

#include "output/model_warnings.h"
#include "source/energy/energy_model.h"

#include <limits.h>
#include <string.h>

static struct power_model applied;
static struct extrapolation extrapolation;

int read_model_options(const struct model_options *options, struct model_choice *choice)
{
    char path[PATH_MAX];
    if (options->path && options->watts)
        return usage_error("give --model or --watts, not both");
    if (options->path && !realpath(options->path, path))
        return usage_error("--model: cannot read %s: %s", options->path, strerror(errno));
    if (options->watts && parse_watts(options->watts, &choice->watts) < 0)
        return usage_error("%s", error_text());

    if (options->path)
        setenv("PRONY_MODEL", path, 1);
    if (options->watts) {
        unsetenv("PRONY_MODEL");
        setenv("PRONY_WATTS", options->watts, 1);
    }
    return model_choice_from_environment(choice) < 0 ? usage_error("%s", error_text()) : 0;
}

static void notice_warnings(json_t *warnings)
{
    for (size_t i = 0; i < json_array_size(warnings); i++)
        notice("warning: %s", json_string_value(json_array_get(warnings, i)));
    json_decref(warnings);
}

static void report_extrapolation(void)
{
    json_t *warnings = json_array();
    warn_of_extrapolation(warnings, &applied, &extrapolation);
    notice_warnings(warnings);
}

int apply_model_options(const struct model_options *options, struct model_choice *choice)
{
    int status = read_model_options(options, choice);
    if (status != 0 || choice->fitted.curve_count == 0)
        return status;

    struct machine machine = {0};
    machine_identify(&machine);
    struct platform platform = platform_of(&machine);
    json_t *warnings = json_array();
    warn_of_other_processor(warnings, &choice->fitted, &platform);
    notice_warnings(warnings);

    if (applied.curve_count == 0)
        atexit(report_extrapolation);
    applied = choice->fitted;
    choice->extrapolation = &extrapolation;
    return 0;
}
