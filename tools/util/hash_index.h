/* An open-addressing hash table from 128-bit keys to array indices, for interning. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NONE UINT32_MAX

/* A zeroed index is empty. */
struct hash_index {
    struct hash_entry *entries;
    size_t count, capacity;
};

/* Finds or inserts the key (a, b). A new entry's value is NONE, and the caller must set it before
 * the next call, which invalidates the pointer. */
uint32_t *hash_index_at(struct hash_index *index, uint64_t a, uint64_t b);
void hash_index_free(struct hash_index *index);

/* Mixes a string, which may be NULL, into a hash for use as half of a key. */
uint64_t hash_text(uint64_t hash, const char *text);
