/* The viewer's page for a machine that is being watched now. It keeps the last ten minutes, in
 * bounded memory. Nothing here locks: use it from one thread at a time. */
#pragma once

#include "board/format.h"
#include "machine/machine.h"

#include <stdio.h>

/* The page polls this, relative to its own address, for what live_write_data() writes. */
#define LIVE_DATA_URL "data.json"

struct live_page;

/* `machine` gives the heading and the base clock. It may be NULL, and need not stay open. */
struct live_page *live_open(const struct machine *machine);
void live_close(struct live_page *live);

/* The column of the meter with this name, added if it is new. A negative errno past the limit. */
int live_column(struct live_page *live, const struct meter_record *record);

/* A gauge's level or a counter's total at a monotonic time, which must not decrease within a
 * column. NAN ends the line: put it for an unknown or stale value, and before a restarted
 * counter's. */
void live_put(struct live_page *live, int column, int64_t time_ns, double value);

/* HTML, and JSON. The page fails only in a build that found no dygraphs. */
int live_write_page(struct live_page *live, FILE *stream);
void live_write_data(struct live_page *live, FILE *stream);
