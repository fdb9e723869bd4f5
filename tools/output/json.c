#include "output/json.h"

#include "base/utf8.h"
#include "util/alloc.h"

#include <math.h>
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

void json_print(FILE *stream, json_t *document)
{
    char *text = must(json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(14)));
    fprintf(stream, "%s\n", text);
    free(text);
    json_decref(document);
}
