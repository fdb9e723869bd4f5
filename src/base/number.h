/* Numbers in text. Nothing here depends on the locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Read a number after any blanks at *text, and move *text past it. NULL text has no number. */
bool scan_u64(const char **text, uint64_t *value);
bool scan_double(const char **text, double *value);

/* The whole text, blanks around it apart, must be the number. Integers may be hex, as 0x1f. */
bool parse_u64(const char *text, uint64_t *value);
bool parse_i64(const char *text, int64_t *value);
bool parse_double(const char *text, double *value);

/* The number after `key` in a "key value" listing, such as /proc/vmstat. */
bool field_u64(const char *text, const char *key, uint64_t *value);

/* What users type: 250us, 2s; 100k, 64MiB; 5%. On failure the error names the forms allowed. */
int parse_duration(const char *text, int64_t *ns);
int parse_count(const char *text, uint64_t *count);
int parse_percent(const char *text, double *percent);

/* Bits high..low of a register, both included. */
static inline uint64_t bit_field(uint64_t value, unsigned high, unsigned low)
{
    return (value & (UINT64_MAX >> (63 - high))) >> low;
}

/* A counter's increase; 0 if it decreased. */
static inline uint64_t rise(uint64_t before, uint64_t after)
{
    return after > before ? after - before : 0;
}
