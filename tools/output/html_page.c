#include "output/html_page.h"

#include <string.h>

void html_data_write(FILE *stream, json_t *document)
{
    json_write(stream, document, JSON_COMPACT | JSON_REAL_PRECISION(14), JSON_FOR_PAGE);
    json_decref(document);
}

void html_page_write(FILE *stream, const char *page, json_t *document)
{
    const char *mark = strstr(page, DATA_MARK);
    fwrite(page, 1, (size_t)(mark - page), stream);
    html_data_write(stream, document);
    fputs(mark + strlen(DATA_MARK), stream);
}
