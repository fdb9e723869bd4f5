#include "view/page.h"

#include "base/error.h"

#include <string.h>

#define DATA_MARK "@DATA@"

__asm__(".pushsection .rodata\n"
        "page_template:\n"
        ".incbin \"" PAGE_FILE "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char page_template[] __attribute__((visibility("hidden")));

int page_check(void)
{
    if (strstr(page_template, DATA_MARK))
        return 0;
    return fail(-ENOTSUP, "this prony was built without dygraphs, which draws the page; install "
                          "libjs-dygraphs and build it again");
}

/* With no '<' in it, no name can end the script element that holds the data. */
static int write_escaped(const char *text, size_t size, void *stream)
{
    const char *end = text + size;
    for (const char *mark; (mark = memchr(text, '<', (size_t)(end - text))); text = mark + 1)
        fprintf(stream, "%.*s\\u003c", (int)(mark - text), text);
    fwrite(text, 1, (size_t)(end - text), stream);
    return 0;
}

void page_write_data(FILE *stream, json_t *document)
{
    json_dump_callback(document, write_escaped, stream, JSON_COMPACT | JSON_REAL_PRECISION(14));
    json_decref(document);
}

void page_write(FILE *stream, json_t *document)
{
    const char *mark = strstr(page_template, DATA_MARK);
    fwrite(page_template, 1, (size_t)(mark - page_template), stream);
    page_write_data(stream, document);
    fputs(mark + strlen(DATA_MARK), stream);
}
