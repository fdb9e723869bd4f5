#include "output/json.h"

#include "base/utf8.h"
#include "util/alloc.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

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
