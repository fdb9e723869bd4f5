#include "base/text_file.h"

#include "base/text.h"

#include <iconv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Not by its size: it may be a pipe, as in <(git show main:baseline.json). */
static int read_bytes(FILE *file, size_t most, char **text, size_t *size)
{
    for (size_t room = 4096;; room = 2 * room <= most ? 2 * room : most + 1) {
        char *larger = realloc(*text, room + 1);
        if (!larger)
            return -ENOMEM;
        *text = larger;
        *size += fread(*text + *size, 1, room - *size, file);
        (*text)[*size] = '\0';
        if (*size > most)
            return -EFBIG;
        if (*size < room)
            return ferror(file) ? negative_errno() : 0;
    }
}

/* Windows PowerShell's > writes UTF-16. */
static bool convert_utf16(char **text, size_t *size)
{
    size_t room = 2 * *size;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return false;
    char *converted = calloc(1, room + 1), *from = *text, *to = converted;
    bool whole = converted && iconv(converter, &from, size, &to, &room) != (size_t)-1;
    iconv_close(converter);
    free(*text);
    *text = converted;
    *size = (size_t)(to - converted);
    return whole;
}

int text_file_read(const char *path, size_t most_mib, char **text, size_t *size)
{
    *text = NULL;
    *size = 0;
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_errno("cannot read %s", path);
    int status = read_bytes(file, most_mib << 20, text, size);
    fclose(file);
    if (status == -EFBIG)
        return fail(status, "%s is larger than the limit of %zu MiB", path, most_mib);
    if (status < 0)
        return as_failure(error_set_system(status, "cannot read %s", path));

    if (starts_with(*text, BYTE_ORDER_MARK)) {
        *size -= strlen(BYTE_ORDER_MARK);
        memmove(*text, *text + strlen(BYTE_ORDER_MARK), *size + 1);
    } else if ((starts_with(*text, "\xff\xfe") || starts_with(*text, "\xfe\xff")) &&
               !convert_utf16(text, size)) {
        return fail(-EILSEQ, "cannot decode the UTF-16 of %s; save it as UTF-8", path);
    }
    return *size == 0 ? fail(-ENODATA, "%s is empty", path) : 0;
}
