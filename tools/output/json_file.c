#include "output/json_file.h"

#include "base/atomic_file.h"
#include "base/json_parse.h"
#include "base/text_file.h"
#include "util/alloc.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_MIB = 64 };

json_t *json_document(const struct json_format *format)
{
    return must(json_pack("{s:s, s:i}", "format", format->name, "version", format->version));
}

int json_save(const char *path, const json_t *document)
{
    char *text;
    size_t length;
    FILE *stream = must(open_memstream(&text, &length));
    json_write(stream, document, JSON_INDENT(1) | JSON_REAL_PRECISION(14), JSON_EXACT);
    fputc('\n', stream);
    if (fclose(stream) != 0)
        out_of_memory();
    int status = atomic_file_write(path, text, length, ATOMIC_SYNC);
    free(text);
    return status;
}

static int parse(const char *path, const char *text, size_t size, json_t **document)
{
    int status = json_parse(text, size, 0, document);
    return status < 0 ? fail(status, "%s%s: %s", path,
                             status == -EINVAL ? " is not valid JSON" : "", error_text())
                      : 0;
}

static int check_format(const char *path, const struct json_format *format, const json_t *document)
{
    const char *name = json_string_value(json_object_get(document, "format"));
    if (!name || strcmp(name, format->name) != 0)
        return fail(-EBADMSG, "%s is not %s: \"format\" must be \"%s\"", path, format->what,
                    format->name);
    const json_t *version = json_member(document, "", "version", KIND_COUNT);
    if (!version)
        return fail(-EBADMSG, "%s: %s", path, error_text());
    if (json_number_value(version) < 1 || json_number_value(version) > format->version)
        return fail(-ENOTSUP, "%s: \"version\" is %.0f, and the latest that this prony reads is %d",
                    path, json_number_value(version), format->version);
    return 0;
}

int json_load(const char *path, const struct json_format *format, json_t **document)
{
    char *text;
    size_t size;
    *document = NULL;
    int status = text_file_read(path, MAX_MIB, &text, &size);
    if (status < 0 || (status = parse(path, text, size, document)) < 0 ||
        (status = check_format(path, format, *document)) < 0) {
        json_decref(*document);
        *document = NULL;
    }
    free(text);
    return status;
}

static bool is_count(const json_t *value)
{
    double number = json_number_value(value);
    return json_is_number(value) && number >= 0 && number <= INT32_MAX && number == (int)number;
}

json_t *json_member(const json_t *object, const char *where, const char *key, enum json_kind kind)
{
    json_t *member = json_object_get(object, key);
    const struct {
        bool fits;
        const char *words;
    } kinds[] = {
        [KIND_OBJECT] = {json_is_object(member), "an object"},
        [KIND_LIST] = {json_is_array(member), "a list"},
        [KIND_TEXT] = {json_is_string(member), "a string"},
        [KIND_NUMBER] = {json_is_number(member), "a number"},
        [KIND_COUNT] = {is_count(member), "a whole number, 0 or more"},
        [KIND_FLAG] = {json_is_boolean(member), "true or false"},
    };
    if (kinds[kind].fits)
        return member;
    error_set("\"%s%s%s\" %s %s", where, *where ? "." : "", key,
              member ? "must be" : "is missing; it must be", kinds[kind].words);
    return NULL;
}

void json_append_text(json_t *list, char *text)
{
    json_array_append_new(list, json_text(text));
    free(text);
}
