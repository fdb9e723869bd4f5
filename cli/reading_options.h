/* What the commands that read recordings share. The reader's errors name these options. */
#pragma once

#include "command.h"
#include "recording/reader.h"

struct reading_options {
    const char *time_column, *decimal, *dates;
    struct text_list keys, counters;
    int64_t interval_ns;
};

/* clang-format off */
#define READING_OPTIONS(given)                                                                     \
    {"time", 0, "COLUMN", "the CSV's time column, if it is not detected by name",                  \
     .text = &(given).time_column},                                                                \
    {"key", 0, "COLUMN",                                                                           \
     "a column that says which series a row belongs to; or 'position', or 'none'",                 \
     .texts = &(given).keys},                                                                      \
    {"counter", 0, "COLUMN", "a column that is a running total", .texts = &(given).counters},      \
    {"decimal", 0, "point|comma", "the CSV's decimal mark, if its numbers do not show it",         \
     .text = &(given).decimal},                                                                    \
    {"dates", 0, "dmy|mdy", "whether 01/02/2026 has its day or its month first",                   \
     .text = &(given).dates},                                                                      \
    {"interval", 'i', "TIME",                                                                      \
     "the interval of turbostat output that has no timestamps (default 5s)",                       \
     .duration_ns = &(given).interval_ns}
/* clang-format on */

int parse_reading_options(const struct reading_options *given, struct reader_options *options);

/* As with '-o *.csv', where the shell makes the first recording the output. */
bool would_lose_recording(const char *output, char **inputs);
