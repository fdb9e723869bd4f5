/* Finds an object's separate debug file. libdw's own search would open whatever is at those paths,
 * and then load libdebuginfod to ask the network. */
#pragma once

#include "symbols/dw_library.h"

/* For Dwfl_Callbacks.find_debuginfo. A module must be named by its process's root directory, which
 * is empty if that is ours. */
int debug_file_find(Dwfl_Module *module, void **context, const char *root, Dwarf_Addr base,
                    const char *path, const char *link, GElf_Word checksum, char **found);
