#include "command.h"
#include "msr/dump.h"
#include "per_cpu/choose_cpu.h"

static struct {
    const char *cpu, *field;
    bool all, decimal, hex, json, list;
} given;

static const struct command_option options[] = {
    {"processor", 'p', "CPU", "read this CPU's register (default: the first CPU)",
     .text = &given.cpu},
    {"all", 'a', NULL, "read the register on every online CPU, in order", .flag = &given.all},
    {"bitfield", 'f', "HI:LO", "show only this bit range, or the field with this name",
     .text = &given.field},
    {"decimal", 'd', NULL, "print only the value, in decimal", .flag = &given.decimal},
    {"hexadecimal", 'x', NULL, "print only the value, in hex", .flag = &given.hex},
    JSON_OPTION(given.json),
    {"list", 0, NULL, "list the registers that are known by name", .flag = &given.list},
    {0},
};

static enum dump_form form_for(const struct dump_request *request)
{
    if (given.json || given.decimal)
        return given.json ? DUMP_JSON : DUMP_DECIMAL;
    return request->by_name && !given.hex && !given.field ? DUMP_FIELDS : DUMP_HEX;
}

static int read_register(const struct machine *machine, const char *name)
{
    struct dump_request request;
    const struct cpu *cpu = machine->cpus;
    int status = dump_request_parse(&request, machine, name, given.field);
    if (status == 0 && given.cpu)
        status = choose_cpu(machine, given.cpu, &cpu);
    if (status < 0)
        return status == -ENXIO ? failure() : usage_error("%s", error_text());

    request.form = form_for(&request);
    status = dump_register(stdout, machine, cpu, given.all ? machine->cpu_count : 1, &request);
    fflush(stdout);
    return status < 0 ? failure() : EXIT_SUCCESS;
}

static int run_msr(char **operands)
{
    if (!given.list && !operands[0])
        return usage_error("name a register, such as 0x1a2 or THERM_STATUS");
    if (operands[!given.list])
        return usage_error("unexpected argument '%s': prony only reads, one register at a time",
                           operands[!given.list]);
    if (given.decimal + given.hex + given.json + given.list > 1)
        return usage_error("choose one of -d, -x, --json and --list");
    if (given.all && given.cpu)
        return usage_error("choose one of -a and -p");

    struct machine machine;
    if (machine_open(&machine) < 0)
        return failure();
    int status = EXIT_SUCCESS;
    if (given.list)
        list_registers(stdout, &machine);
    else
        status = read_register(&machine, operands[0]);
    machine_close(&machine);
    return status;
}

const struct command msr_command = {
    .name = "msr",
    .summary = "read and decode a model-specific register (MSR)",
    .usage = "[-p CPU|-a] [-f HI:LO] [-d|-x] REGISTER\n--list",
    .details = "If REGISTER is a number, prints its value in hex, as rdmsr does. If it is a name, "
               "also decodes its fields. Registers are never written.",
    .example = "sudo prony msr -f 15:8 -d 0x1ae; sudo prony msr THERM_STATUS",
    .options = options,
    .omits = NO_BOARD,
    .run = run_msr,
};
