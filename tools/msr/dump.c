#include "msr/dump.h"

#include "base/number.h"
#include "base/text.h"
#include "board/naming.h"
#include "msr/decode.h"
#include "output/json.h"
#include "util/alloc.h"
#include "util/spelling.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

struct msr_reading {
    unsigned cpu;
    bool failed;
    struct diagnosis diagnosis;
    uint64_t value;
    json_t *decoded; /* may be NULL */
};

static int unknown_register_error(enum vendor vendor, const char *text)
{
    struct suggestion suggestion = {.typed = text, .length = strlen(text)};
    for (const struct known_msr *known = known_msrs; known->name; known++)
        if (msr_applies(known, vendor))
            suggestion_consider(&suggestion, known->name);
    return fail(-EINVAL, "'%s' is neither a number such as 0x1a2 nor a name that --list shows%s",
                text, format_suggestion(&suggestion, "").text);
}

static int parse_register(struct dump_request *request, enum vendor vendor, const char *text)
{
    uint64_t number;
    if (parse_u64(text, &number)) {
        request->address = (uint32_t)number;
        request->known = msr_at(request->address, vendor);
        return number > UINT32_MAX ? fail(-ERANGE, "%s is past the last register, 0xffffffff", text)
                                   : 0;
    }
    if (!(request->known = msr_named(text, vendor)))
        return unknown_register_error(vendor, text);
    if (vendor != VENDOR_OTHER && vendor != VENDOR_ARM && !msr_applies(request->known, vendor))
        return fail(-EINVAL, "%s is a register of %s's processors, and this is not one", text,
                    request->known->vendors == MSR_OF_AMD ? "AMD" : "Intel");
    request->address = request->known->address;
    request->by_name = true;
    return 0;
}

static const struct msr_field *fields_of(const struct dump_request *request)
{
    static const struct msr_field none = {0};
    return request->known && request->known->fields ? request->known->fields : &none;
}

static int parse_field(struct dump_request *request, const char *text)
{
    for (const struct msr_field *field = fields_of(request); field->name; field++)
        if (strcasecmp(field->name, text) == 0) {
            request->high = field->high;
            request->low = field->low;
            return 0;
        }
    uint64_t high, low;
    const char *rest = text;
    if (!scan_u64(&rest, &high) || *rest != ':' || !parse_u64(rest + 1, &low) || high > 63 ||
        low > high)
        return fail(-EINVAL,
                    "'%s' is neither bits from 63 down to 0, as in 15:8, nor a field of "
                    "this register",
                    text);
    request->high = (unsigned)high;
    request->low = (unsigned)low;
    return 0;
}

int dump_request_parse(struct dump_request *request, const struct machine *machine,
                       const char *register_text, const char *field_text)
{
    *request = (struct dump_request){.high = 63};
    int status = parse_register(request, machine->identity.vendor, register_text);
    return status == 0 && field_text ? parse_field(request, field_text) : status;
}

static struct msr_reading read_on_cpu(const struct machine *machine, unsigned cpu,
                                      const struct dump_request *request)
{
    struct msr_reading reading = {.cpu = cpu};
    struct msr_file file;
    int status = msr_open(&file, cpu);
    if (status < 0)
        reading.diagnosis = msr_explain_open(status, cpu, machine);
    else if ((status = msr_read(&file, request->address, &reading.value)) < 0)
        reading.diagnosis = msr_explain_read(status, &file, request->address, machine);
    else if (request->known && (request->form == DUMP_FIELDS || request->form == DUMP_JSON))
        reading.decoded = decode_register(machine, &file, request->address, reading.value);
    reading.failed = status < 0;
    msr_close(&file);
    return reading;
}

static void print_fields(FILE *stream, const struct dump_request *request,
                         const struct msr_reading *reading)
{
    fprintf(stream, "CPU %u %s (0x%x) = 0x%" PRIx64 "\n", reading->cpu, request->known->name,
            request->address, reading->value);
    for (const struct msr_field *field = fields_of(request); field->name; field++) {
        char bits[8];
        text_format(bits, sizeof bits, field->high > field->low ? "%u:%u" : "%u", field->high,
                    field->low);
        fprintf(stream, "  %5s  %-20s %11" PRIu64 "  %s\n", bits, field->name,
                bit_field(reading->value, field->high, field->low), field->meaning);
    }
    const char *name;
    json_t *value;
    json_object_foreach (reading->decoded, name, value)
        fprintf(stream, "  %5s  %-20s %11g  %s\n", "", name, json_number_value(value),
                unit_of_name(name));
}

static void print_reading(FILE *stream, const struct dump_request *request,
                          const struct msr_reading *reading)
{
    uint64_t bits = bit_field(reading->value, request->high, request->low);
    if (reading->failed && request->form == DUMP_FIELDS)
        fprintf(stream, "CPU %u: %s\n", reading->cpu, reading->diagnosis.reason);
    else if (reading->failed) /* the lines still go CPU by CPU */
        fputs("-\n", stream);
    else if (request->form == DUMP_FIELDS)
        print_fields(stream, request, reading);
    else
        fprintf(stream, request->form == DUMP_HEX ? "%" PRIx64 "\n" : "%" PRIu64 "\n", bits);
}

static json_t *reading_to_json(const struct dump_request *request,
                               const struct msr_reading *reading)
{
    if (reading->failed)
        return json_pack("{s:i, s:n, s:o}", "cpu", (int)reading->cpu, "value", "reason",
                         json_text(reading->diagnosis.reason));
    json_t *fields = must(json_object());
    for (const struct msr_field *field = fields_of(request); field->name; field++)
        json_object_set_new(
            fields, field->name,
            json_integer((json_int_t)bit_field(reading->value, field->high, field->low)));
    json_object_update(fields, reading->decoded);
    /* As text, since many readers of JSON keep only 53 bits of a number. */
    return json_pack(
        "{s:i, s:o, s:o}", "cpu", (int)reading->cpu, "value",
        json_sprintf("0x%" PRIx64, bit_field(reading->value, request->high, request->low)),
        "fields", fields);
}

static void print_readings(FILE *stream, const struct dump_request *request,
                           const struct msr_reading *readings, size_t count)
{
    if (request->form != DUMP_JSON) {
        for (size_t i = 0; i < count; i++)
            print_reading(stream, request, &readings[i]);
        return;
    }
    json_t *cpus = must(json_array());
    for (size_t i = 0; i < count; i++)
        json_array_append_new(cpus, must(reading_to_json(request, &readings[i])));
    json_print(stream, must(json_pack("{s:o, s:s?, s:o}", "register",
                                      json_sprintf("0x%x", request->address), "name",
                                      request->known ? request->known->name : NULL, "cpus", cpus)));
}

int dump_register(FILE *stream, const struct machine *machine, const struct cpu *cpus, size_t count,
                  const struct dump_request *request)
{
    struct msr_reading *readings = must(calloc(count, sizeof *readings));
    const struct diagnosis *first = NULL;
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        readings[i] = read_on_cpu(machine, cpus[i].id, request);
        any |= !readings[i].failed;
        if (readings[i].failed && !first)
            first = &readings[i].diagnosis;
    }
    if (any)
        print_readings(stream, request, readings, count);
    int status =
        first ? fail(-EIO, "%s%s%s", first->reason, *first->remedy ? "; " : "", first->remedy) : 0;
    for (size_t i = 0; i < count; i++)
        json_decref(readings[i].decoded);
    free(readings);
    return status;
}

void list_registers(FILE *stream, const struct machine *machine)
{
    for (const struct known_msr *known = known_msrs; known->name; known++)
        if (msr_applies(known, machine->identity.vendor))
            fprintf(stream, "%#10x  %-28s %s\n", known->address, known->name, known->summary);
}
