#pragma once

#include "serve/listener.h"
#include "source/context.h"

/* Serves until a signal ends it. Prints where, once there are values to be had. */
int serve(union address address, const struct source_options *sources);
