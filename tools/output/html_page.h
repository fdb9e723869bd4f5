/* A page that the build has joined, as prony_page() in tools/CMakeLists.txt has it do. */
#pragma once

#include "output/json.h"

/* Where the document goes. */
#define DATA_MARK "@DATA@"

/* Defines `name` as the text of this file's page. */
#define EMBED_PAGE(name)                                                                           \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" PAGE_FILE "\"\n.byte 0\n.popsection");  \
    extern const char(name)[] __attribute__((visibility("hidden")))

/* Both release the document. The second writes it alone, as the page holds it. */
void html_page_write(FILE *stream, const char *page, json_t *document);
void html_data_write(FILE *stream, json_t *document);
