/* ELF executables and shared libraries. Each is read once, however many processes map it. */
#pragma once

#include "symbols/call_tree.h"

#include <sys/types.h>

/* What is known of one instruction. */
struct instruction {
    uint32_t location;
    struct Dwarf_Frame_s *frame; /* its unwinding rules (CFI), or NULL */
};

/* Set the first two fields, and zero the rest. */
struct object_cache {
    struct call_tree *calls;
    bool symbols_only; /* read no source lines or inlined functions */
    struct elf_object *all;
    struct instruction *instructions;
    size_t count, instruction_count;
    struct hash_index by_file, by_offset;
};

/* Loads libdw. Call it before the other functions. */
int object_cache_load_library(void);

/* Returns the index of a mapped file, given as the kernel names it. The file is opened on first
 * use. */
uint32_t object_cache_add(struct object_cache *objects, const char *path, uint64_t inode,
                          uint64_t generation);

const char *object_cache_path(const struct object_cache *objects, uint32_t number);

/* Whether there has been an attempt to open the file. */
bool object_cache_is_opened(const struct object_cache *objects, uint32_t number);

/* Reads machine code from an opened file. Returns the number of bytes read. */
size_t object_cache_read(const struct object_cache *objects, uint32_t number, uint64_t offset,
                         void *code, size_t size);

/* The instruction at an offset in the file. If the file has not been opened, it and its debug file
 * are looked for under the root directory of `pid`, and under ours. */
struct instruction object_cache_instruction(struct object_cache *objects, uint32_t number,
                                            uint64_t offset, pid_t pid);

void object_cache_free(struct object_cache *objects);
