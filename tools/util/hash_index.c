#include "util/hash_index.h"

#include "util/alloc.h"

#include <stdbool.h>
#include <stdlib.h>

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

struct hash_entry {
    uint64_t a, b;
    uint32_t number;
    bool used;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * GOLDEN_RATIO;
    return hash ^ hash >> 32;
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = mix(hash, (unsigned char)*text);
    return mix(hash, UINT64_MAX);
}

static struct hash_entry *find(const struct hash_index *index, uint64_t a, uint64_t b)
{
    for (uint64_t at = mix(mix(0, a), b);; at++) {
        struct hash_entry *entry = &index->entries[at & (index->capacity - 1)];
        if (!entry->used || (entry->a == a && entry->b == b))
            return entry;
    }
}

static void grow(struct hash_index *index)
{
    struct hash_index old = *index;
    index->capacity = old.capacity ? 2 * old.capacity : 256;
    index->entries = must(calloc(index->capacity, sizeof *index->entries));
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].used)
            *find(index, old.entries[i].a, old.entries[i].b) = old.entries[i];
    free(old.entries);
}

uint32_t *hash_index_at(struct hash_index *index, uint64_t a, uint64_t b)
{
    if (4 * index->count >= 3 * index->capacity)
        grow(index);
    struct hash_entry *entry = find(index, a, b);
    if (!entry->used) {
        *entry = (struct hash_entry){.a = a, .b = b, .number = NONE, .used = true};
        index->count++;
    }
    return &entry->number;
}

void hash_index_free(struct hash_index *index)
{
    free(index->entries);
}
