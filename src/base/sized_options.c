#include "base/sized_options.h"

#include "base/error.h"

#include <string.h>

enum { MAX_STRUCT_SIZE = 4096 };

int sized_check(const void *theirs)
{
    size_t size = *(const size_t *)theirs;
    if (size < sizeof size || size > MAX_STRUCT_SIZE)
        return fail(-EINVAL, "the size field must be set to sizeof the struct");
    return 0;
}

int sized_options_copy(void *ours, size_t our_size, const void *theirs)
{
    memset(ours, 0, our_size);
    if (!theirs)
        return 0;

    size_t size = *(const size_t *)theirs;
    if (sized_check(theirs) < 0)
        return -EINVAL;
    for (size_t i = our_size; i < size; i++)
        if (((const char *)theirs)[i])
            return fail(-EINVAL, "the options set a field that this version of libprony lacks");
    memcpy(ours, theirs, size < our_size ? size : our_size);
    return 0;
}
