/* The bytes of a section, as docs/board.md describes them. Numbers are in the machine's order. */
#pragma once

#include <assert.h>
#include <math.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <prony/board.h>

#define SECTION_MAGIC  "PRONYBRD"
#define SECTION_SUFFIX ".board"

enum {
    SECTION_VERSION = 1,
    SECTION_ALIGNMENT = 64,
    SECTION_MAX_RINGS = 64,
    SECTION_MAX_METERS = 65536,
    SECTION_MAX_BYTES = 1 << 30,
    METER_NAME_SIZE = 96,
    BOOT_ID_SIZE = 40,
};

struct section_header {
    char magic[8];
    uint32_t version;
    _Atomic uint32_t closed;
    uint64_t checksum; /* of the descriptions: from file_size to the end of the meter table */
    uint64_t file_size;
    uint64_t generation;
    char boot_id[BOOT_ID_SIZE];
    uint32_t ring_count;
    uint32_t meter_count;
    uint32_t writer_pid;
    uint8_t reserved[4];
    int64_t time_offset_ns; /* of the writer's time namespace */
    uint8_t more_reserved[24];
};

/* Ring records follow the header. A ring holds a run of the meter table, in order. */
struct ring_record {
    int64_t period_ns;
    uint64_t offset;   /* of its struct ring_data */
    uint32_t capacity; /* in frames; a power of two */
    uint32_t meter_count;
    uint8_t reserved[8];
};

enum scope_kind {
    SCOPE_SYSTEM,
    SCOPE_PACKAGE,
    SCOPE_DIE,
    SCOPE_L3CACHE,
    SCOPE_CORE,
    SCOPE_CPU,
    SCOPE_NUMA,
    SCOPE_CMD,
    SCOPE_CGROUP,
    SCOPE_APP,
    SCOPE_GPU, /* release 1.0 rejects a section that has it */
    SCOPE_KINDS
};

/* In place of a column. */
enum { COLUMN_NONE = -1, COLUMN_TIME = -2 };

/* Meter records follow the ring records. */
struct meter_record {
    char name[METER_NAME_SIZE];
    char unit[16];
    char source[24];
    char note[64]; /* a caveat for people, such as "user space only" */
    uint8_t kind, quality, scope, reserved;
    uint32_t scope_index;
    double scale;        /* a counter's value is its word times this */
    double factor;       /* a ratio is this times the numerator's rise over the denominator's */
    int32_t numerator;   /* a counter's column in the same ring */
    int32_t denominator; /* the same, or COLUMN_TIME for seconds */
    double low, high;    /* an estimate's range, as multiples of its value; else 0 */
    uint8_t more_reserved[8];
};

/* A frame is these words, then one for each meter of the ring. */
enum { FRAME_SEQUENCE, FRAME_TIME, FRAME_VALUES };

struct ring_data {
    _Atomic uint64_t newest; /* the sequence of the last whole frame; 0 before the first */
    uint8_t reserved[SECTION_ALIGNMENT - 8];
    _Atomic uint64_t words[];
};

/* All ones: the largest counter, and as a double a NaN. */
#define WORD_UNKNOWN UINT64_MAX

static_assert(sizeof(struct section_header) == 128, "the format is released");
static_assert(offsetof(struct section_header, boot_id) == 40, "the format is released");
static_assert(offsetof(struct section_header, time_offset_ns) == 96, "the format is released");
static_assert(sizeof(struct ring_record) == 32, "the format is released");
static_assert(sizeof(struct meter_record) == 256, "the format is released");
static_assert(offsetof(struct meter_record, scale) == 208, "the format is released");
static_assert(offsetof(struct meter_record, low) == 232, "the format is released");
static_assert(offsetof(struct ring_data, words) == 64, "the format is released");
static_assert(ATOMIC_LLONG_LOCK_FREE == 2, "readers in other processes cannot share a lock");

static inline uint64_t gauge_word(double value)
{
    uint64_t word;
    memcpy(&word, &value, sizeof word);
    return isfinite(value) ? word : WORD_UNKNOWN;
}

static inline double gauge_value(uint64_t word)
{
    double value;
    memcpy(&value, &word, sizeof value);
    return isfinite(value) ? value : NAN;
}

static inline double word_value(const struct meter_record *record, uint64_t word)
{
    if (record->kind == PRONY_GAUGE)
        return gauge_value(word);
    return word == WORD_UNKNOWN ? NAN : (double)word * record->scale;
}

static inline uint64_t descriptions_size(uint64_t ring_count, uint64_t meter_count)
{
    return sizeof(struct section_header) + ring_count * sizeof(struct ring_record) +
           meter_count * sizeof(struct meter_record);
}

static inline uint64_t ring_size(const struct ring_record *ring)
{
    return sizeof(struct ring_data) +
           (uint64_t)ring->capacity * (FRAME_VALUES + (uint64_t)ring->meter_count) * 8;
}

/* FNV-1a, over 64-bit words. */
static inline uint64_t descriptions_checksum(const struct section_header *header)
{
    uint64_t sum = 0xcbf29ce484222325, word;
    uint64_t end = descriptions_size(header->ring_count, header->meter_count);
    for (size_t at = offsetof(struct section_header, file_size); at < end; at += sizeof word) {
        memcpy(&word, (const char *)header + at, sizeof word);
        sum = (sum ^ word) * 0x100000001b3;
    }
    return sum;
}
