#pragma once

#include <stddef.h>

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Adds a zeroed item to a heap array that starts as NULL. Gives the item, or NULL without memory.
 */
#define APPEND(array, count) ((__typeof__(array))array_append(&(array), &(count), sizeof *(array)))

void *array_append(void *array_address, size_t *count, size_t item_size);
