/* The page: web/ and dygraphs, as the build joined them, around a document. */
#pragma once

#include "chart/timeline.h"
#include "output/html_page.h"

/* Fails in a build that found no dygraphs. */
int chart_page_check(void);

/* Releases the document. */
void chart_page_write(FILE *stream, json_t *document);

/* Timelines as JSON: the summary for scripts, and with the points too, what the page draws. */
json_t *chart_document(struct timeline *const *timelines, size_t count, bool with_points);
