/* One register's value, bare as rdmsr prints it, or with its fields. */
#pragma once

#include "machine/machine.h"
#include "machine/msr_table.h"

#include <stdio.h>

enum dump_form { DUMP_HEX, DUMP_DECIMAL, DUMP_FIELDS, DUMP_JSON };

struct dump_request {
    uint32_t address;
    const struct known_msr *known; /* may be NULL */
    bool by_name;
    unsigned high, low; /* the bits to show */
    enum dump_form form;
};

/* Fills in all but the form, from a number or a name, and from HI:LO, a field's name or NULL. */
int dump_request_parse(struct dump_request *request, const struct machine *machine,
                       const char *register_text, const char *field_text);

/* Where only some of the CPUs fail, the others are printed, and the error describes the first. */
int dump_register(FILE *stream, const struct machine *machine, const struct cpu *cpus, size_t count,
                  const struct dump_request *request);

void list_registers(FILE *stream, const struct machine *machine);
