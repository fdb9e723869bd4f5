/* The efficiency of one machine or several, as text, as JSON and as a page. */
#pragma once

#include "efficiency/ranking.h"

void machine_ranking_print(FILE *stream, const struct machine_ranking *ranking);
json_t *machine_ranking_to_json(const struct machine_ranking *ranking);
void machine_ranking_write_page(FILE *stream, const struct machine_ranking *ranking);
