#include "base/json_parse.h"

#include "base/error.h"

#include <stdbool.h>

enum { QUOTED_BYTES = 48 };

static size_t count_values(const char *text, size_t size)
{
    size_t count = 1;
    bool in_string = false;
    for (size_t i = 0; i < size; i++) {
        if (in_string && text[i] == '\\')
            i++;
        else if (text[i] == '"')
            in_string = !in_string;
        else if (!in_string)
            count += text[i] == ',' || text[i] == '[' || text[i] == '{';
    }
    return count;
}

/* The text just before a mistake holds the name of its field. */
static int syntax_error(const json_error_t *error, const char *text)
{
    const char *end = text + error->position;
    const char *start = error->position > QUOTED_BYTES ? end - QUOTED_BYTES : text;
    char quoted[QUOTED_BYTES + 1];
    size_t length = 0;
    for (const char *c = start; c < end; c++)
        if ((unsigned char)*c > ' ' || (length > 0 && quoted[length - 1] != ' '))
            quoted[length++] = (unsigned char)*c > ' ' ? *c : ' ';
    return fail(-EINVAL, "line %d: %s, at the end of: %.*s", error->line, error->text, (int)length,
                quoted);
}

int json_parse(const char *text, size_t size, size_t flags, json_t **document)
{
    *document = NULL;
    if (count_values(text, size) > MAX_JSON_VALUES)
        return fail(-E2BIG, "it has more than %d values, which is the limit", MAX_JSON_VALUES);

    json_error_t error;
    errno = 0;
    if ((*document = json_loadb(text, size, flags | JSON_REJECT_DUPLICATES, &error)))
        return 0;
    /* jansson gives no text, or a wrong one, when memory runs out. */
    return errno == ENOMEM || !*error.text ? fail_no_memory() : syntax_error(&error, text);
}
