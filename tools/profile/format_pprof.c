/* pprof's profile.proto, compressed with gzip. Identifiers count from 1. */
#include "base/utf8.h"
#include "profile/formats.h"
#include "util/alloc.h"
#include "util/libarchive.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum profile_field {
    SAMPLE_TYPE = 1,
    SAMPLE = 2,
    MAPPING = 3,
    LOCATION = 4,
    FUNCTION = 5,
    STRING_TABLE = 6,
    TIME_NANOS = 9,
    DURATION_NANOS = 10,
    PERIOD_TYPE = 11,
    PERIOD = 12,
    COMMENT = 13,
    DEFAULT_SAMPLE_TYPE = 14,
};
enum { ID = 1 }; /* in a mapping, a location and a function */
enum value_type_field { TYPE = 1, UNIT = 2 };
enum sample_field { LOCATION_ID = 1, VALUE = 2 };
enum mapping_field { MAPPED_FILE = 5, HAS_FUNCTIONS = 7, HAS_INLINE_FRAMES = 10 };
enum location_field { MAPPING_ID = 2, LINES = 4 };
enum line_field { FUNCTION_ID = 1, LINE = 2 };
enum function_field { NAME = 2, SYSTEM_NAME = 3, SOURCE_FILE = 4 };
enum wire_type { WIRE_NUMBER = 0, WIRE_BYTES = 2 };

static const struct sample_type {
    const char *type, *unit;
    double scale;
} sample_types[] = {
    [WEIGHT_TIME] = {"cpu", "nanoseconds", 1e9},
    [WEIGHT_ENERGY] = {"energy_estimate", "microjoules", 1e6},
    [WEIGHT_CONTENTION] = {"contention", "nanoseconds", 1e9},
};

struct protobuf_message {
    uint8_t *bytes;
    size_t size;
};

struct pprof_encoder {
    struct protobuf_message whole;
    struct hash_index strings, mappings;
};

static void put_varint(struct protobuf_message *message, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *PUSH(message->bytes, message->size) = (uint8_t)(number | 0x80);
    *PUSH(message->bytes, message->size) = (uint8_t)number;
}

static void put_number(struct protobuf_message *message, unsigned field, uint64_t number)
{
    put_varint(message, field << 3 | WIRE_NUMBER);
    put_varint(message, number);
}

static void put_bytes(struct protobuf_message *message, unsigned field, const void *bytes,
                      size_t size)
{
    put_varint(message, field << 3 | WIRE_BYTES);
    put_varint(message, size);
    for (size_t i = 0; i < size; i++)
        *PUSH(message->bytes, message->size) = ((const uint8_t *)bytes)[i];
}

/* Frees the part. */
static void put_part(struct protobuf_message *message, unsigned field,
                     struct protobuf_message *part)
{
    put_bytes(message, field, part->bytes, part->size);
    free(part->bytes);
}

/* Returns the index in the string table, whose entries may be interleaved with other fields. */
static uint64_t string(struct pprof_encoder *encoder, const char *text)
{
    uint32_t *number = hash_index_at(&encoder->strings, hash_text(0, text), 0);
    if (*number == NONE) {
        char *clean = utf8_sanitize(must(strdup(text ? text : "")));
        *number = (uint32_t)encoder->strings.count - 1;
        put_bytes(&encoder->whole, STRING_TABLE, clean, strlen(clean));
        free(clean);
    }
    return *number;
}

static void put_type(struct pprof_encoder *encoder, unsigned field, const struct sample_type *type)
{
    struct protobuf_message part = {0};
    put_number(&part, TYPE, string(encoder, type->type));
    put_number(&part, UNIT, string(encoder, type->unit));
    put_part(&encoder->whole, field, &part);
}

static void put_heading(struct pprof_encoder *encoder, const struct profile *profile)
{
    struct protobuf_message *whole = &encoder->whole;
    string(encoder, "");
    put_number(whole, COMMENT, string(encoder, profile->subject));
    if (profile->ending.exit_code) {
        char *failure = text_new(FAILURE_FORMAT, profile->ending.exit_code);
        put_number(whole, COMMENT, string(encoder, failure));
        free(failure);
    }
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        char *remark = weight_remark(profile, weight);
        char *comment = text_new("%s: %s", sample_types[weight].type, remark);
        put_number(whole, COMMENT, string(encoder, comment));
        if (profile_has_weight(profile, weight))
            put_type(encoder, SAMPLE_TYPE, &sample_types[weight]);
        free(comment);
        free(remark);
    }
    enum weight chosen =
        profile_has_weight(profile, profile->weight) ? profile->weight : WEIGHT_TIME;
    put_number(whole, DEFAULT_SAMPLE_TYPE, string(encoder, sample_types[chosen].type));
    put_type(encoder, PERIOD_TYPE, &sample_types[WEIGHT_TIME]);
    put_number(whole, PERIOD, (uint64_t)llround(profile->attribution.period_s * 1e9));
    put_number(whole, TIME_NANOS, (uint64_t)profile->unix_ns);
    put_number(whole, DURATION_NANOS, (uint64_t)profile->wall_ns);
}

/* Marks the mapping as symbolized, so that pprof does not look for the binary. */
static uint64_t mapping(struct pprof_encoder *encoder, const char *object)
{
    uint32_t *id = hash_index_at(&encoder->mappings, hash_text(0, object), 0);
    if (*id == NONE) {
        struct protobuf_message part = {0};
        put_number(&part, ID, *id = (uint32_t)encoder->mappings.count);
        put_number(&part, MAPPED_FILE, string(encoder, object));
        for (unsigned field = HAS_FUNCTIONS; field <= HAS_INLINE_FRAMES; field++)
            put_number(&part, field, true);
        put_part(&encoder->whole, MAPPING, &part);
    }
    return *id;
}

static void put_function(struct pprof_encoder *encoder, const struct call_tree *calls,
                         uint32_t number)
{
    const struct function *function = &calls->functions[number];
    struct protobuf_message part = {0};
    put_number(&part, ID, number + 1);
    put_number(&part, NAME, string(encoder, function->name));
    put_number(&part, SYSTEM_NAME, string(encoder, function->name));
    put_number(&part, SOURCE_FILE, string(encoder, function->file));
    put_part(&encoder->whole, FUNCTION, &part);
}

static void put_location(struct pprof_encoder *encoder, const struct call_tree *calls,
                         uint32_t location)
{
    const char *object = calls->functions[calls->locations[location].function].object;
    struct protobuf_message part = {0};
    put_number(&part, ID, location + 1);
    if (object)
        put_number(&part, MAPPING_ID, mapping(encoder, object));
    for (; location != NONE; location = calls->locations[location].inlined_into) {
        struct protobuf_message line = {0};
        put_number(&line, FUNCTION_ID, calls->locations[location].function + 1);
        put_number(&line, LINE, calls->locations[location].line);
        put_part(&part, LINES, &line);
    }
    put_part(&encoder->whole, LOCATION, &part);
}

static void put_sample(struct pprof_encoder *encoder, const struct profile *profile, uint32_t leaf)
{
    const struct call_tree *calls = &profile->calls;
    struct protobuf_message part = {0}, locations = {0}, values = {0};
    uint32_t inlined_into = NONE;
    for (uint32_t node = leaf; node != NONE; node = calls->nodes[node].parent) {
        uint32_t location = calls->nodes[node].location;
        if (location != inlined_into) /* a location includes the callers that it was inlined into */
            put_varint(&locations, location + 1);
        inlined_into = calls->locations[location].inlined_into;
    }
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        double value = node_weight(profile, leaf, weight) * sample_types[weight].scale;
        if (profile_has_weight(profile, weight))
            put_varint(&values, (uint64_t)llround(value));
    }
    put_part(&part, LOCATION_ID, &locations);
    put_part(&part, VALUE, &values);
    put_part(&encoder->whole, SAMPLE, &part);
}

static void write_compressed(FILE *stream, const struct protobuf_message *message)
{
    struct archive *archive = libarchive_write_gzip(stream, ARCHIVE_FORMAT_RAW);
    struct archive_entry *entry = must(la.archive_entry_new());
    la.archive_entry_set_mode(entry, AE_IFREG);
    la.archive_write_header(archive, entry);
    la.archive_write_data(archive, message->bytes, message->size);
    la.archive_entry_free(entry);
    la.archive_free(archive);
}

int profile_write_pprof(FILE *stream, const struct profile *profile)
{
    const struct call_tree *calls = &profile->calls;
    struct pprof_encoder encoder = {0};
    put_heading(&encoder, profile);
    for (uint32_t i = 0; i < calls->function_count; i++)
        put_function(&encoder, calls, i);
    for (uint32_t i = 0; i < calls->location_count; i++)
        put_location(&encoder, calls, i);
    for (uint32_t i = 0; i < calls->node_count; i++)
        if (node_weight(profile, i, WEIGHT_TIME) > 0)
            put_sample(&encoder, profile, i);

    int status = libarchive_load();
    if (status == 0)
        write_compressed(stream, &encoder.whole);
    free(encoder.whole.bytes);
    hash_index_free(&encoder.strings);
    hash_index_free(&encoder.mappings);
    return status;
}
