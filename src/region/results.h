/* The results of this process's regions. */
#pragma once

#include <jansson.h>

/* The document of report_json.h, with the total of the whole run. NULL if memory runs out. */
json_t *results_snapshot(void);

/* The results as a text table, with `margin` before each line. The caller frees it. Returns NULL if
 * memory runs out. */
char *results_table(const json_t *results, const char *margin);
