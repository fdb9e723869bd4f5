#include "output/json.h"

#include "base/atomic_file.h"
#include "base/json_parse.h"
#include "base/text_file.h"
#include "base/utf8.h"
#include "util/alloc.h"

#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_MIB = 64 };

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    char *valid = must(malloc(3 * strlen(text) + 1)), *end = valid;
    for (size_t length; *text; text += length ? length : 1) {
        length = utf8_length(text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, "\xef\xbf\xbd");
    }
    json_t *string = json_stringn(valid, (size_t)(end - valid));
    free(valid);
    return must(string);
}

json_t *json_quantity(double value)
{
    if (!isfinite(value))
        return json_null();
    return value == trunc(value) && fabs(value) < 0x1p63 ? json_integer((json_int_t)value)
                                                         : json_real(value);
}

/* Jansson escapes C0 controls, but neither DEL nor C1, which terminals also obey. */
void json_write(FILE *stream, const json_t *value, size_t flags, enum json_audience audience)
{
    bool is_page = audience == JSON_FOR_PAGE;
    char *text = must(json_dumps(value, flags | JSON_ENCODE_ANY));
    for (const char *at = text; *at;) {
        size_t length = strcspn(at, is_page ? "\x7f\xc2\\<" : "\x7f\xc2");
        fwrite(at, 1, length, stream);
        if (!*(at += length))
            break;
        length = *at != '\\' ? utf8_length(at) : at[1] == 'u' ? strlen("\\u001b") : 2;
        bool is_control = *at == '\\' ? !strchr("\"\\", at[1]) : utf8_control_length(at) > 0;
        if (is_control && is_page)
            fputc('?', stream);
        else if (is_control || *at == '<')
            fprintf(stream, "\\u%04x", (unsigned char)at[length - 1]);
        else
            fwrite(at, 1, length, stream);
        at += length;
    }
    free(text);
}

void json_print(FILE *stream, json_t *document)
{
    json_write(stream, document, JSON_INDENT(2) | JSON_REAL_PRECISION(14), JSON_EXACT);
    fputc('\n', stream);
    json_decref(document);
}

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

int json_check_format(const char *path, const struct json_format *format, const json_t *document)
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

int json_read(const char *path, json_t **document)
{
    char *text;
    size_t size;
    *document = NULL;
    int status = text_file_read(path, MAX_MIB, &text, &size);
    if (status >= 0 && (status = json_parse(text, size, 0, document)) < 0)
        error_set("%s%s: %s", path, status == -EINVAL ? " is not valid JSON" : "", error_text());
    free(text);
    return status;
}

int json_load(const char *path, const struct json_format *format, json_t **document)
{
    int status = json_read(path, document);
    if (status < 0 || (status = json_check_format(path, format, *document)) < 0) {
        json_decref(*document);
        *document = NULL;
    }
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

void json_append_printf(json_t *list, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    json_append_text(list, must(length < 0 ? NULL : text));
}
