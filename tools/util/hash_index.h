/* Numbers things in the order in which they are first seen. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NONE UINT32_MAX

/* Start it zeroed. */
struct hash_index {
    struct hash_entry *entries;
    size_t count, capacity;
};

/* The number kept for the key (a, b). It is NONE at first, for the caller to set before it next
 * uses this index. */
uint32_t *hash_index_at(struct hash_index *index, uint64_t a, uint64_t b);
void hash_index_free(struct hash_index *index);

/* Chains a text, or NULL, into one half of a key. */
uint64_t hash_text(uint64_t hash, const char *text);
