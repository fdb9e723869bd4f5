/* Programs and libraries. Each is read once, however many processes map it. */
#pragma once

#include "symbols/call_tree.h"

#include <sys/types.h>

/* What is known of one instruction. */
struct instruction {
    uint32_t place;
    struct Dwarf_Frame_s *frame; /* how to find its caller; or NULL */
};

/* Start it zeroed, but for `calls`. */
struct objects {
    struct call_tree *calls;
    struct object **all;
    struct instruction *sites;
    size_t count, site_count;
    struct hash_index by_file, by_offset;
};

/* Before any of the others. */
int objects_load_library(void);

/* The number of a file as the kernel names it in a mapping. It is opened when it is needed. */
uint32_t objects_add(struct objects *objects, const char *path, uint64_t inode,
                     uint64_t generation);

/* The instruction at an offset in the file, which `pid` maps. */
struct instruction objects_instruction(struct objects *objects, uint32_t number, uint64_t offset,
                                       pid_t pid);

void objects_free(struct objects *objects);
