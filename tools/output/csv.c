#include "output/csv.h"

#include "base/utf8.h"
#include "util/alloc.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool starts_formula(const char *text)
{
    text += strspn(text, " \"");
    return *text && strchr("=+-@", *text);
}

void csv_write_text(FILE *stream, const char *given, size_t max_bytes)
{
    char *text = utf8_sanitize(must(strdup(given)));
    const char *quote = strpbrk(text, ",;\"") ? "\"" : "";
    fputs(quote, stream);
    const char *at = text;
    for (; *at && (size_t)(at - text) < max_bytes; at += utf8_length(at)) {
        /* In much of the world, a spreadsheet starts a cell at each semicolon. */
        if ((at == text || at[-1] == ';') && starts_formula(at))
            fputc('\'', stream);
        if (*at == '"')
            fputc('"', stream);
        fwrite(at, 1, utf8_length(at), stream);
    }
    fprintf(stream, "%s%s", *at ? "..." : "", quote);
    free(text);
}
