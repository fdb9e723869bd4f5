/* How a program sends its regions to the `prony stat` that runs it. */
#pragma once

/* The variable holds the path of a memfd with this name. Each process appends one line of JSON. */
#define HANDOVER_VARIABLE "PRONY_REGION_SINK"
#define HANDOVER_FILE     "prony-regions"
