#pragma once

#include "serve/listener.h"
#include "source/source.h"

/* Serves until a signal arrives. Prints the URLs once the first values are ready. */
int serve(union address address, const struct source_options *sources);
