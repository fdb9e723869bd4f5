/* A machine's files, through every source that reads them. The input is "@PATH\nTEXT" again and
 * again; what follows "@@" replaces files between two samples. hwloc's reading is not ours. */
#include "fuzz.h"

#include "base/text.h"
#include "client/accumulator.h"
#include "info/machine_info.h"
#include "machine/cgroup.h"
#include "machine/events.h"
#include "machine/machine.h"
#include "msr/dump.h"

enum { MAX_CPUS_FUZZED = 16, LONGEST_PATH = 200 };

static void plant_files(char *text)
{
    for (char *file; (file = strsep(&text, "@"));) {
        const char *path = strsep(&file, "\n");
        if (file && strlen(path) < LONGEST_PATH && is_plain_name(path, "/:.") &&
            !strstr(path, ".."))
            plant(path, file, strlen(file));
    }
}

static void encode_events(const struct machine *machine)
{
    static const char *const events[] = {"cpu/event=0x3c,umask=1/", "cpu/named/", "named", "flops",
                                         "{cycles,uncore_imc_0/cas_count_read/}"};
    struct event_list list = {0};
    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        succeeds(event_list_add(&list, events[i], machine));
    event_list_free(&list);
}

static void decode_registers(const struct machine *machine)
{
    static const char *const names[] = {"THERM_STATUS", "0x606", "0x1ad", "0xce", "0xc0010064"};
    struct dump_request request;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (succeeds(dump_request_parse(&request, machine, names[i], NULL))) {
            request.form = request.known ? DUMP_FIELDS : DUMP_HEX;
            succeeds(dump_register(nowhere(), machine, machine->cpus, 1, &request));
        }
    }
}

static void sample_twice(struct sampler *sampler, char *changes)
{
    struct board_accumulator frames;
    sampler_sample_now(sampler);
    insist(board_accumulator_open(&frames, sampler_board(sampler)) == 0);
    plant_files(changes);
    sampler_sample_now(sampler);
    board_accumulator_update(&frames);
    const struct prony_meter *meter;
    for (size_t i = 0; (meter = prony_board_meter(frames.board, i)); i++) {
        const struct meter_summary *entry = board_accumulator_find(&frames, meter->record.name);
        insist(!isinf(summary_value(entry)));
        insist(meter->record.kind == PRONY_GAUGE ||
               entry->last.numerator >= entry->first.numerator);
    }
    board_accumulator_close(&frames);
}

static void report_info(struct machine_info *info, char *changes)
{
    const struct machine *machine = &info->machine;
    struct sampler_options options = {.interval_ns = SECOND};
    if (sysroot_exists(CGROUP_ROOT "/job"))
        options.sources = (struct source_options){.subject = SUBJECT_CGROUP, .cgroup = "/job"};
    insist(sampler_open(machine, &options, &info->sampler) == 0);
    info->base = base_clock_of(machine, machine->cpus);
    info->turbo = turbo_of(machine, machine->cpus);
    machine_info_print(nowhere(), info);
    insist_on_json(machine_info_to_json(info));
    sample_twice(info->sampler, changes);
    sampler_close(info->sampler);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *root = fresh_directory();
    char *text = text_of(data, size), *changes = strstr(text, "@@");
    if (changes)
        *changes++ = '\0';
    plant_files(text);

    struct machine_info whole = {0};
    struct machine *machine = &whole.machine;
    if (succeeds(sysroot_choose(root)) && succeeds(topology_from_labels(machine)) &&
        machine->cpu_count <= MAX_CPUS_FUZZED) {
        machine_complete(machine);
        encode_events(machine);
        decode_registers(machine);
        report_info(&whole, changes);
    }
    machine_close(machine);
    free(text);
    return 0;
}
