#include "command.h"
#include "msr/dump.h"
#include "per_cpu/choose_cpu.h"

static struct {
    const char *cpu, *field;
    bool all, decimal, hex, json, list;
} given;

static const struct command_option options[] = {
    {"processor", 'p', "CPU", "read this CPU's register (default the first CPU's)",
     .text = &given.cpu},
    {"all", 'a', NULL, "read every online CPU's, in order", .flag = &given.all},
    {"bitfield", 'f', "HI:LO", "show only these bits, or the field of this name",
     .text = &given.field},
    {"decimal", 'd', NULL, "print only the value, in decimal", .flag = &given.decimal},
    {"hexadecimal", 'x', NULL, "print only the value, in hex", .flag = &given.hex},
    JSON_OPTION(given.json),
    {"list", 0, NULL, "list the registers that have names", .flag = &given.list},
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
    .summary = "read a model-specific register",
    .usage = "[-p CPU|-a] [-f HI:LO] [-d|-x] REGISTER\n--list",
    .details = "Given a number, it prints the value in hex, as rdmsr does. Given a name, it "
               "decodes the fields too. It never writes.",
    .example = "sudo prony msr -f 15:8 -d 0x1ae; sudo prony msr THERM_STATUS",
    .options = options,
    .omits = NO_BOARD,
    .run = run_msr,
};
