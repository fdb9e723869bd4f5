/* The page: web/ and dygraphs, as the build joined them, around a document. */
#pragma once

#include "output/html_page.h"

/* Fails in a build that found no dygraphs. */
int chart_page_check(void);

/* Releases the document. */
void chart_page_write(FILE *stream, json_t *document);
