#include "job/job.h"

#include "base/number.h"
#include "base/text.h"
#include "board/naming.h"
#include "rank/launcher.h"
#include "util/alloc.h"

#include <ctype.h>

/* Parses "07" or "07-12". Numbers are zero-padded to the width of the first. */
static bool scan_range(const char **text, uint64_t *first, uint64_t *last, int *width)
{
    const char *start = *text;
    if (!isdigit((unsigned char)*start) || !scan_u64(text, first))
        return false;
    *width = (int)(*text - start);
    *last = *first;
    if (**text == '-' && (++*text, !scan_u64(text, last)))
        return false;
    return *first <= *last && *last <= UINT32_MAX && *width < HOST_SIZE;
}

/* Adds each name that is `prefix` and then the rest of the entry at `text`, while there is `room`.
 * Returns the entry's end, which is the next comma outside brackets, or NULL after a failure. */
static const char *expand_entry(json_t *names, size_t *room, const char *prefix, const char *text)
{
    char name[HOST_SIZE];
    int length = (int)strcspn(text, "[],");
    const char *at = text + length, *end = NULL;
    if (*at != '[') {
        if (!text_format(name, sizeof name, "%s%.*s", prefix, length, text) || !*name ||
            *at == ']' || *room == 0)
            return NULL;
        --*room;
        json_object_set_new(names, name, json_null());
        return at;
    }

    const char *bracket = strchr(at, ']');
    do {
        uint64_t first, last;
        int width;
        at++;
        if (!bracket || !scan_range(&at, &first, &last, &width))
            return NULL;
        for (; first <= last; first++)
            if (!text_format(name, sizeof name, "%s%.*s%0*u", prefix, length, text, width,
                             (unsigned)first) ||
                !(end = expand_entry(names, room, name, bracket + 1)))
                return NULL;
    } while (*at == ',');
    return at == bracket ? end : NULL;
}

json_t *host_list_expand(const char *list, size_t max_names)
{
    if (!is_plain_name(list, "[],."))
        return NULL;
    json_t *names = must(json_object());
    while ((list = expand_entry(names, &max_names, "", list)))
        if (*list++ != ',')
            return names;
    json_decref(names);
    return NULL;
}
