/* How a program sends its regions to the `prony stat` that runs it. */
#pragma once

/* The variable holds the path of a memfd with this name. Each process appends one line of JSON. */
#define REGION_SINK_VARIABLE "PRONY_REGION_SINK"
#define REGION_SINK_NAME     "prony-regions"
