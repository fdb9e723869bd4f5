/* Slurm's lists of nodes, such as "login,rack[1-2]n[01-16,20]". */
#pragma once

#include "output/json.h"

/* An object with a key for each name, in order; or NULL, for what is not such a list or has more
 * than `most` names. */
json_t *host_list_expand(const char *list, size_t most);
