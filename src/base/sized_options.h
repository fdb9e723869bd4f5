#pragma once

#include <stddef.h>

/* Refuses a caller's struct whose first field, its size, was not set. */
int sized_check(const void *theirs);

/* Copies a caller's option struct, which starts with its size, over zeroes. An older caller's
 * shorter struct is fine; a newer one's is refused only if it sets a field that we do not know. */
int sized_options_copy(void *ours, size_t our_size, const void *theirs);
