/* The page: web/ and dygraphs, as the build joined them, around a document. */
#pragma once

#include "common/json.h"

/* Fails in a build that found no dygraphs. */
int page_check(void);

/* Both release the document. The second writes it alone, as the page holds it. */
void page_write(FILE *stream, json_t *document);
void page_write_data(FILE *stream, json_t *document);
