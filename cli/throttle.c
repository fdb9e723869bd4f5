#include "throttle/throttle.h"
#include "command.h"
#include "output/output.h"
#include "process/subject.h"

static struct {
    struct throttle_request request;
    bool json;
    const char *output;
} given = {.request.max_slowdown_pct = 100 * DEFAULT_MAX_SLOWDOWN};

static const struct command_option options[] = {
    {"max-slowdown", 0, "PERCENT", "allowed slowdown of each parallel region (default 5%)",
     .percent = &given.request.max_slowdown_pct},
    {"dynamic", 0, NULL, "shrink teams; the program must work with any team size",
     .flag = &given.request.dynamic_teams},
    {"thread-locals", 0, NULL, "with --dynamic, also where code has thread-local variables",
     .flag = &given.request.thread_locals},
    {"runtime-tasks", 0, NULL, "leave OpenMP tasks to the program's own runtime",
     .flag = &given.request.runtime_tasks},
    {"random", 0, "SEED", "throttle at random, to test a program or Prony",
     .count = &given.request.random_seed, .most = UINT32_MAX},
    JSON_OPTION(given.json),
    {"output", 'o', "FILE", "write the report to FILE instead of standard error",
     .text = &given.output},
    {0},
};

static int print_report(struct output *output, char **argv, const struct throttled_run *result)
{
    char *command = shell_words(argv);
    signal(SIGPIPE, SIG_IGN);
    notice_if_not_run(argv, result->run.ending.exec_error);
    if (given.json)
        json_print(output_begin(output), throttled_run_to_json(result, command));
    else if (!result->run.ending.exec_error)
        throttled_run_print(output_begin(output), result, command);
    free(command);
    return output_close(output) < 0 ? failure() : EXIT_SUCCESS;
}

static int run_throttle(char **operands)
{
    if (!*operands)
        return usage_error("name an OpenMP program to run, as in 'prony throttle -- ./solver'");
    if (given.request.max_slowdown_pct > 100)
        return usage_error("--max-slowdown: at most 100%%");
    struct output output;
    if (output_open(&output, given.output, stderr) < 0)
        return failure();

    struct throttled_run result;
    int status;
    if (throttle(operands, given.request, &result) < 0) {
        output_abandon(&output);
        status = failure();
    } else {
        status = print_report(&output, operands, &result);
    }
    status = result.run.ending.exit_code ? result.run.ending.exit_code : status;
    int signal_number = result.run.ending.signal;
    throttled_run_free(&result);
    return exit_like(status, signal_number);
}

const struct command throttle_command = {
    .name = "throttle",
    .summary = "run an OpenMP program on fewer CPUs where more do not help",
    .usage = "[OPTION...] [--] COMMAND [ARGUMENT...]",
    .details =
        "Chooses the number of CPUs for each parallel region of a program built with gcc or clang. "
        "The program keeps the teams that it would have without Prony, unless it enables dynamic "
        "teams or you pass --dynamic. The tasks of a program built with gcc run on Prony's "
        "work-stealing scheduler. Exits with the status of COMMAND.",
    .example = "prony throttle --max-slowdown 10% -- ./solver mesh.dat",
    .options = options,
    .wraps = true,
    .run = run_throttle,
};
