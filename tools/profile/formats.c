#include "profile/formats.h"

#include "base/text.h"
#include "util/alloc.h"

#include <string.h>

static const struct {
    const char *name;
    profile_format *write;
    const char *paths[5]; /* globs for the file names that select it */
} formats[] = {
    {"html", profile_write_html, {"*.html"}},
    {"folded", profile_write_folded, {"*.folded", "*.collapsed", "*.txt"}},
    {"pprof", profile_write_pprof, {"*.pb.gz", "*.pb", "*.pprof", "*.prof"}},
    {"json", profile_write_json, {"*.json"}},
};

profile_format *profile_format_find(const char *name, const char *path)
{
    for (size_t i = 0; i < LENGTH(formats); i++)
        if (name ? strcmp(name, formats[i].name) == 0 : matches_globs(formats[i].paths, path))
            return formats[i].write;
    return NULL;
}

int profile_write(struct output *output, profile_format *format, const struct profile *profile)
{
    int status = format(output_begin(output), profile);
    if (status == 0)
        return output_close(output);
    output_abandon(output);
    return status;
}
