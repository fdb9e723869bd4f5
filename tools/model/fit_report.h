/* A fitted model as its file, and as a table for people. */
#pragma once

#include "model/fit.h"

/* The file is JSON, with each list of numbers on one line. */
void model_file_write(FILE *stream, const struct model_fit *fit);

void model_fit_print(FILE *stream, const struct model_fit *fit);

/* A report with each curve's inputs and errors. */
json_t *model_fit_to_json(const struct model_fit *fit, json_t *warnings);
