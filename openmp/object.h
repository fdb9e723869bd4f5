/* The program and the libraries that are loaded. Nothing here takes the lock that dlopen holds. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct object {
    const char *name; /* empty for the program; NULL where there is no such object */
    uintptr_t base;
    size_t rank;     /* in the order of loading */
    uint64_t offset; /* in its file, of the address that was asked for */
    bool has_thread_locals;
};

struct object object_at(const void *address);
struct object object_of_rank(size_t rank);
