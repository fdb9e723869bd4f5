/* The functions of the running kernel, its modules and its BPF programs, from /proc/kallsyms. */
#pragma once

#include "symbols/address_ranges.h"

#include <stdio.h>

/* A zeroed table is empty. */
struct kernel_symbols {
    char *text; /* the listing, which holds the names */
    struct address_ranges by_address;
};

struct kernel_symbol {
    const char *name;   /* NULL if no function has the address */
    const char *object; /* "[kernel]", or a module as in "[ext4]" */
};

#define KERNEL_OBJECT "[kernel]"

/* Replaces the table. It stays empty if the kernel hides its addresses from this user. */
void kernel_symbols_read(struct kernel_symbols *symbols, FILE *listing);
struct kernel_symbol kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address);
void kernel_symbols_free(struct kernel_symbols *symbols);
