/* Slurm hostlist expressions, such as "login,rack[1-2]n[01-16,20]". */
#pragma once

#include "output/json.h"

/* Returns an object with a key for each name, in order. Returns NULL if the list is malformed or
 * has more than `max_names` names. */
json_t *host_list_expand(const char *list, size_t max_names);
