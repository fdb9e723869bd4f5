#include "job/host_list.h"

#include "base/number.h"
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

/* Appends every number in the brackets at *text to every prefix, and advances *text past them. */
static json_t *append_numbers(const json_t *prefixes, const char **text, size_t max_names)
{
    json_t *names = must(json_array());
    const char *ranges = *text;
    bool valid = true;
    for (size_t i = 0; valid && i < json_array_size(prefixes); i++) {
        const char *prefix = json_string_value(json_array_get(prefixes, i));
        *text = ranges;
        do {
            uint64_t first, last;
            int width;
            ++*text;
            valid = scan_range(text, &first, &last, &width) &&
                    json_array_size(names) + (last - first) < max_names &&
                    strlen(prefix) < HOST_SIZE;
            for (; valid && first <= last; first++)
                json_array_append_new(names,
                                      json_sprintf("%s%0*u", prefix, width, (unsigned)first));
        } while (valid && **text == ',');
    }
    if (valid && *(*text)++ == ']')
        return names;
    json_decref(names);
    return NULL;
}

static json_t *append_literal(const json_t *prefixes, const char **text)
{
    int length = (int)strcspn(*text, "[],");
    if (length == 0 || length >= HOST_SIZE)
        return NULL;
    json_t *names = must(json_array());
    for (size_t i = 0; i < json_array_size(prefixes); i++)
        json_array_append_new(
            names,
            json_sprintf("%s%.*s", json_string_value(json_array_get(prefixes, i)), length, *text));
    *text += length;
    return names;
}

/* The names of one entry, up to the next comma outside brackets. */
static json_t *expand_entry(const char **text, size_t max_names)
{
    json_t *names = must(json_pack("[s]", ""));
    do {
        json_t *prefixes = names;
        names = **text == '[' ? append_numbers(prefixes, text, max_names)
                              : append_literal(prefixes, text);
        json_decref(prefixes);
    } while (names && **text && **text != ',');
    return names;
}

json_t *host_list_expand(const char *list, size_t max_names)
{
    if (!is_plain_name(list, "[],."))
        return NULL;
    json_t *all = must(json_object());
    do {
        json_t *names = expand_entry(&list, max_names);
        if (!names || json_array_size(names) > max_names) {
            json_decref(names);
            json_decref(all);
            return NULL;
        }
        for (size_t i = 0; i < json_array_size(names); i++)
            json_object_set_new(all, json_string_value(json_array_get(names, i)), json_null());
        max_names -= json_array_size(names);
        json_decref(names);
    } while (*list++ == ',');
    return all;
}
