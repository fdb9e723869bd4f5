#include "output/html_page.h"

#include <string.h>

/* With no '<' in it, no name can end the script element that holds the data. */
static int write_escaped(const char *text, size_t size, void *stream)
{
    const char *end = text + size;
    for (const char *mark; (mark = memchr(text, '<', (size_t)(end - text))); text = mark + 1)
        fprintf(stream, "%.*s\\u003c", (int)(mark - text), text);
    fwrite(text, 1, (size_t)(end - text), stream);
    return 0;
}

void html_data_write(FILE *stream, json_t *document)
{
    json_dump_callback(document, write_escaped, stream, JSON_COMPACT | JSON_REAL_PRECISION(14));
    json_decref(document);
}

void html_page_write(FILE *stream, const char *page, json_t *document)
{
    const char *mark = strstr(page, DATA_MARK);
    fwrite(page, 1, (size_t)(mark - page), stream);
    html_data_write(stream, document);
    fputs(mark + strlen(DATA_MARK), stream);
}
