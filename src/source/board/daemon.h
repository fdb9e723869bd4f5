#pragma once

#include "source/source.h"

extern const struct source daemon_source;
