/* Compares a model's estimates with measured power, and reports as text, JSON or a page. */
#pragma once

#include "model/power_log.h"
#include "output/json.h"

struct model_check {
    const struct power_logs *logs;
    const struct model_choice *choice;
    const char *title; /* names the model */
    json_t *warnings;
};

/* Adds the warnings about using this model on these logs. */
void model_check_warn(const struct model_check *check);

void model_check_print(FILE *stream, const struct model_check *check);
json_t *model_check_to_json(const struct model_check *check);
void model_check_write_page(FILE *stream, const struct model_check *check);
