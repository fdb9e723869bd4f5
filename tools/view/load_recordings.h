/* Loads the files that the user names into timelines, joining each recording's rotated files. */
#pragma once

#include "chart/timeline.h"

enum { MAX_RECORDINGS = 64 };

/* Start it zeroed. */
struct recordings {
    struct timeline *items[MAX_RECORDINGS];
    size_t count;
};

/* run.csv brings run.1.csv and so on with it, unless some of them are named too. */
int recordings_load(struct recordings *recordings, char *const *paths,
                    const struct reader_options *options);
void recordings_free(struct recordings *recordings);

bool is_compressed_name(const char *path);
