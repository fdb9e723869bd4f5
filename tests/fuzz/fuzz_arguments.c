/* A command line, a word to a line. Each word also goes to every parser of values. No command
 * runs. */
#include "fuzz.h"

#include "base/number.h"
#include "command.h"
#include "job/job.h"
#include "load_run/event_amount.h"
#include "load_run/sweep.h"
#include "machine/cpu_list.h"
#include "machine/events.h"
#include "msr/dump.h"
#include "per_cpu/interval_rows.h"
#include "serve/listener.h"
#include "source/energy/energy_model.h"
#include "symbols/demangle.h"

enum { MAX_WORDS = 100 };

static void parse_numbers(char *word)
{
    int64_t ns;
    uint64_t count;
    double percent, levels[MAX_LEVELS];
    size_t level_count = 0;
    struct watts watts;
    struct row_schedule rhythm = {0};

    insist(!succeeds(parse_duration(word, &ns)) || ns >= 0);
    insist(!succeeds(parse_percent(word, &percent)) || (percent >= 0 && isfinite(percent)));
    insist(!succeeds(parse_watts(word, &watts)) || (watts.idle >= 0 && watts.idle <= watts.full));
    insist(!succeeds(row_schedule_parse((char *[]){word, NULL}, &rhythm)) ||
           rhythm.interval_ns > 0);
    succeeds(parse_count(word, &count));
    succeeds(parse_event_amount(prony_trigger_at(PRONY_USER_TIME), word, &count));
    if (succeeds(parse_levels(word, levels, &level_count)))
        for (size_t i = 0; i < level_count; i++)
            insist(levels[i] >= 0 && levels[i] <= MAX_LEVEL_PCT);
}

static void parse_names(const char *word, const char *next, const struct machine *machine)
{
    union address address, again;
    if (succeeds(parse_address(word, &address)))
        insist(parse_address(format_address(&address).text, &again) == 0 &&
               strcmp(format_address(&address).text, format_address(&again).text) == 0);

    struct dump_request request;
    if (succeeds(dump_request_parse(&request, machine, word, next)))
        insist(request.low <= request.high && request.high < 64);

    struct event_list events = {0};
    succeeds(event_list_add(&events, word, machine));
    insist(events.count <= MAX_EVENTS);
    event_list_free(&events);

    json_t *hosts = host_list_expand(word, 100);
    insist(json_object_size(hosts) <= 100);
    json_decref(hosts);
    cpu_list_has(word, 3);
    free(short_name(word));
}

static int run_nothing(char **operands)
{
    free(shell_words(operands));
    return EXIT_SUCCESS;
}

static void parse_options(char **words)
{
    const struct command *found = command_named(*words);
    if (!found)
        return;
    struct command command = *found;
    command.run = run_nothing;
    for (const struct command_option *option = command.options; option && option->name; option++)
        if (option->texts)
            option->texts->count = 0;
    int status = command_main(&command, words);
    insist(status >= EXIT_SUCCESS && status <= EXIT_USAGE);
    sysroot_choose("");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct machine machine;
    if (!machine.model)
        machine_identify(&machine);

    char *text = text_of(data, size), *rest = text, *words[MAX_WORDS + 1] = {0};
    for (size_t i = 0; i < MAX_WORDS && rest; i++)
        words[i] = strsep(&rest, "\n");
    for (char **word = words; *word; word++) {
        parse_numbers(*word);
        parse_names(word[0], word[1], &machine);
    }
    parse_options(words);
    free(text);
    return 0;
}
