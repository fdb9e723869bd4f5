#include "chart/chart_page.h"

#include "base/error.h"

#include <string.h>

EMBED_PAGE(page_template);

int chart_page_check(void)
{
    if (strstr(page_template, DATA_MARK))
        return 0;
    return fail(-ENOTSUP, "this prony was built without dygraphs, which draws the page; install "
                          "libjs-dygraphs and build it again");
}

void chart_page_write(FILE *stream, json_t *document)
{
    html_page_write(stream, page_template, document);
}
