/* What the fuzz targets share. */
#pragma once

#include "output/json.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A property that every input must have. */
#define insist(condition) ((condition) ? (void)0 : report_broken(#condition, __FILE__, __LINE__))
_Noreturn void report_broken(const char *condition, const char *file, int line);

/* A directory of this process's own. Each call empties it. */
const char *fresh_directory(void);

/* Writes a file there, with any directories that it needs. Its path lasts until the next call. */
const char *plant(const char *name, const void *data, size_t size);

/* A copy that ends in a NUL, to be freed. */
char *text_of(const uint8_t *data, size_t size);

/* Takes text and keeps none. */
FILE *nowhere(void);

/* Insists that the document can be printed, and releases it. */
void insist_on_json(json_t *document);

/* Gives whether the status is a success. A failure must have left a new message. */
bool succeeds(int status);
