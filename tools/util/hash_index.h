/* Numbers things in the order in which they are first seen. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NONE UINT32_MAX

/* Start it zeroed. */
struct index {
    struct index_entry *entries;
    size_t count, capacity;
};

/* The number kept for the key (a, b). It is NONE at first, for the caller to set before it next
 * uses this index. */
uint32_t *index_at(struct index *index, uint64_t a, uint64_t b);
void index_free(struct index *index);

/* Chains a text, or NULL, into one half of a key. */
uint64_t hash_text(uint64_t hash, const char *text);
