/* Reads the file of a fitted power model. docs/model.md describes the format. */
#pragma once

#include "source/energy/power_model.h"

enum { MODEL_FILE_VERSION = 1 };

int model_file_read(struct power_model *model, const char *path);
