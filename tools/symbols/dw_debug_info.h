/* Source lines and inlined functions, from an object's DWARF debug information. */
#pragma once

#include "symbols/address_ranges.h"
#include "symbols/call_tree.h"
#include "symbols/dw_library.h"

/* A zeroed one is valid and empty. */
struct debug_info {
    Dwarf_Addr bias;
    struct compile_unit *units;
    size_t unit_count;
    struct address_ranges by_address;
};

void debug_info_open(struct debug_info *debug, Dwfl_Module *module);
void debug_info_close(struct debug_info *debug);

/* The innermost location at an address of the function `name`. */
uint32_t debug_info_location(struct debug_info *debug, struct call_tree *calls, uint64_t address,
                             const char *name, const char *object);
