#include "symbols/dw_debug_info.h"

#include "symbols/demangle.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

/* A compilation unit. Its functions are listed when an address first falls in it. */
struct compile_unit {
    Dwarf_Die die;
    Dwarf_Die contents; /* the same, or its part in a file of split DWARF */
    bool listed;
    Dwarf_Die *functions;
    size_t function_count;
    struct address_ranges by_address;
};

struct source_position {
    const char *file;
    uint32_t line;
};

static void add_ranges_of(Dwarf_Die *die, struct address_ranges *ranges, size_t value)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dw.dwarf_ranges(die, next, &base, &start, &end)) > 0;)
        if (start > 0) /* or else the linker has discarded it */
            ranges_add(ranges, (struct address_range){.start = start, .end = end, .value = value});
}

/* libdw finds a unit only through .debug_aranges, which clang does not write. */
void debug_info_open(struct debug_info *debug, Dwfl_Module *module)
{
    Dwarf *dwarf = dw.dwfl_module_getdwarf(module, &debug->bias);
    Dwarf_Die die, split;
    uint8_t type;
    for (Dwarf_CU *unit = NULL;
         dwarf && dw.dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        add_ranges_of(&die, &debug->by_address, debug->unit_count);
        *PUSH(debug->units, debug->unit_count) =
            (struct compile_unit){.die = die, .contents = split.addr ? split : die};
    }
    ranges_sort(&debug->by_address);
}

void debug_info_close(struct debug_info *debug)
{
    for (size_t i = 0; i < debug->unit_count; i++) {
        free(debug->units[i].functions);
        free(debug->units[i].by_address.items);
    }
    free(debug->units);
    free(debug->by_address.items);
}

static bool may_hold_functions(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_class_type ||
           tag == DW_TAG_structure_type || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
}

/* dwarf_getfuncs() would pass over namespaces, where clang and rustc put their functions. */
static void list_functions(struct compile_unit *unit, Dwarf_Die *scope)
{
    Dwarf_Die child;
    for (int end = dw.dwarf_child(scope, &child); !end; end = dw.dwarf_siblingof(&child, &child)) {
        int tag = dw.dwarf_tag(&child);
        size_t known = unit->by_address.count;
        if (tag == DW_TAG_subprogram)
            add_ranges_of(&child, &unit->by_address, unit->function_count);
        if (unit->by_address.count > known)
            *PUSH(unit->functions, unit->function_count) = child;
        if (may_hold_functions(tag))
            list_functions(unit, &child);
    }
}

static Dwarf_Die *find_function(struct compile_unit *unit, uint64_t address)
{
    if (!unit->listed) {
        list_functions(unit, &unit->contents);
        ranges_sort(&unit->by_address);
        unit->listed = true;
    }
    const struct address_range *range = ranges_find(&unit->by_address, address);
    return range ? &unit->functions[range->value] : NULL;
}

/* The function that is inlined into `scope` at the address, within any blocks. */
static bool find_inlined(Dwarf_Die scope, uint64_t address, Dwarf_Die *inlined)
{
    Dwarf_Die child;
    for (int end = dw.dwarf_child(&scope, &child); !end; end = dw.dwarf_siblingof(&child, &child)) {
        int tag = dw.dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine && dw.dwarf_haspc(&child, address) > 0) {
            *inlined = child;
            return true;
        }
        if (tag == DW_TAG_lexical_block && find_inlined(child, address, inlined))
            return true;
    }
    return false;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dw.dwarf_formstring(dw.dwarf_attr_integrate(die, name, &attribute));
}

static uint32_t number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    dw.dwarf_formudata(dw.dwarf_attr_integrate(die, name, &attribute), &number);
    return (uint32_t)number;
}

/* The file index refers to the unit that holds the attribute, which may not be the DIE's own. */
static const char *file_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    Dwarf_Die unit;
    Dwarf_Files *files;
    if (dw.dwarf_formudata(dw.dwarf_attr_integrate(die, name, &attribute), &number) != 0 ||
        !dw.dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dw.dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    return dw.dwarf_filesrc(files, number, NULL, NULL);
}

static char *inlined_name(Dwarf_Die *die)
{
    const char *linked = text_of(die, DW_AT_linkage_name), *plain = text_of(die, DW_AT_name);
    return demangle_symbol(linked && is_mangled(linked) ? linked : plain ? plain : "[inlined]");
}

static struct source_position position_at(struct compile_unit *unit, uint64_t address)
{
    int number;
    Dwarf_Line *line = dw.dwarf_getsrc_die(&unit->die, address);
    if (!line || dw.dwarf_lineno(line, &number) != 0)
        return (struct source_position){0};
    return (struct source_position){dw.dwarf_linesrc(line, NULL, NULL), (uint32_t)number};
}

struct location_query {
    struct call_tree *calls;
    struct compile_unit *unit;
    const char *object;
    uint64_t address;
};

static uint32_t location_within(const struct location_query *query, Dwarf_Die *scope,
                                const char *name, uint32_t inlined_into)
{
    Dwarf_Die inner;
    bool has_inner = find_inlined(*scope, query->address, &inner);
    struct source_position at = has_inner
                                    ? (struct source_position){file_of(&inner, DW_AT_call_file),
                                                               number_of(&inner, DW_AT_call_line)}
                                    : position_at(query->unit, query->address);

    /* A function has one file, and a line of any other would mislead. */
    const char *file = file_of(scope, DW_AT_decl_file);
    file = file ? file : at.file;
    bool is_own_line = at.file && strcmp(basename(at.file), basename(file)) == 0;
    uint32_t function = call_tree_function(query->calls, name, query->object, file);
    uint32_t location =
        call_tree_location(query->calls, function, is_own_line ? at.line : 0, inlined_into);
    if (has_inner) {
        char *inner_name = inlined_name(&inner);
        location = location_within(query, &inner, inner_name, location);
        free(inner_name);
    }
    return location;
}

uint32_t debug_info_location(struct debug_info *debug, struct call_tree *calls, uint64_t address,
                             const char *name, const char *object)
{
    struct location_query query = {
        .calls = calls, .object = object, .address = address - debug->bias};
    const struct address_range *range = ranges_find(&debug->by_address, query.address);
    struct source_position at = {0};
    if (range) {
        query.unit = &debug->units[range->value];
        Dwarf_Die *function = find_function(query.unit, query.address);
        if (function)
            return location_within(&query, function, name, NONE);
        at = position_at(query.unit, query.address);
    }
    return call_tree_location(calls, call_tree_function(calls, name, object, at.file), at.line,
                              NONE);
}
