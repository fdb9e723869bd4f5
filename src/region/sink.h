/* The messages with which a process hands its regions to the `prony stat` that runs it.
 *
 * The variable holds the path of a memfd, to which each process appends. A message is binary, since
 * parsing JSON would take most of the time of a merge. Release 1.0 writes and reads one line of
 * JSON instead. It checks only the first word of the memfd's name, so either side may be of that
 * release.
 */
#pragma once

#include "region/report.h"

#define REGION_SINK_VARIABLE "PRONY_REGION_SINK"
#define REGION_SINK_NAME_1_0 "prony-regions"
#define REGION_SINK_NAME     "prony-regions 2"

enum sink_message {
    SINK_JUNK,
    SINK_START,  /* a process has started to measure regions */
    SINK_REPORT, /* its results */
};

bool sink_is_offered(void);

/* These do nothing unless it is. */
void sink_send_start(void);
void sink_send_report(const struct region_report *report);

/* Consumes one message, of at least one byte. Anything that the command runs can write to the sink,
 * so nothing in it is trusted. Free the report whatever the result is. */
enum sink_message sink_parse(const char **data, const char *end, struct region_report *report);
