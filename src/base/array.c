#include "base/array.h"

#include <stdlib.h>
#include <string.h>

void *array_append(void *array_address, size_t *count, size_t item_size)
{
    char *items;
    memcpy(&items, array_address, sizeof items);

    /* The capacity is always the next power of two, so it need not be stored. */
    if ((*count & (*count - 1)) == 0) {
        items = reallocarray(items, *count ? 2 * *count : 1, item_size);
        if (!items)
            return NULL;
        memcpy(array_address, &items, sizeof items);
    }
    return memset(items + (*count)++ * item_size, 0, item_size);
}
