/* elfutils, loaded on demand. A build without its headers leaves out every file named dw_*. */
#pragma once

#include "base/shared_library.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <zlib.h>

/* clang-format off */
#define LIBDW_FUNCTIONS(X)                                                                         \
    X(dwfl_begin) X(dwfl_end) X(dwfl_report_elf) X(dwfl_report_end)                                \
    X(dwfl_module_getelf) X(dwfl_module_getdwarf)                                                  \
    X(dwfl_module_getsymtab) X(dwfl_module_getsym_info) X(dwfl_module_eh_cfi)                      \
    X(dwfl_module_dwarf_cfi) X(dwarf_cfi_addrframe) X(dwarf_frame_info) X(dwarf_frame_cfa)         \
    X(dwarf_frame_register) X(dwarf_get_units) X(dwarf_ranges) X(dwarf_haspc)                      \
    X(dwarf_child) X(dwarf_siblingof) X(dwarf_tag) X(dwarf_attr_integrate) X(dwarf_formstring)     \
    X(dwarf_formudata) X(dwarf_cu_die) X(dwarf_getsrcfiles) X(dwarf_filesrc) X(dwarf_getsrc_die)   \
    X(dwarf_lineno) X(dwarf_linesrc)                                                               \
    X(dwelf_elf_gnu_build_id) X(dwelf_elf_gnu_debuglink) X(dwelf_dwarf_gnu_debugaltlink)           \
    X(elf_begin) X(elf_end) X(gelf_getphdr) X(crc32) /* from libelf and zlib, which it loads */
/* clang-format on */

extern struct libdw {
    LIBDW_FUNCTIONS(LIBRARY_POINTER)
} dw;
