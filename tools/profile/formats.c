#include "profile/formats.h"

#include "base/text.h"
#include "util/alloc.h"

#include <string.h>

static const struct profile_format *const formats[] = {&html_format, &folded_format, &pprof_format,
                                                       &json_profile_format};

const struct profile_format *profile_format_find(const char *name, const char *path)
{
    for (size_t i = 0; i < LENGTH(formats); i++) {
        if (name && strcmp(name, formats[i]->name) == 0)
            return formats[i];
        for (const char *const *extension = formats[i]->extensions; !name && *extension;
             extension++)
            if (ends_with(path, *extension))
                return formats[i];
    }
    return NULL;
}

int profile_write(struct output *output, const struct profile_format *format,
                  const struct profile *profile)
{
    int status = format->write(output_begin(output), profile);
    if (status == 0)
        return output_close(output);
    output_abandon(output);
    return status;
}
