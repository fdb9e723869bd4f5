#include "profile/formats.h"

#include "base/text.h"
#include "output/atomic_file.h"
#include "util/alloc.h"

#include <string.h>
#include <unistd.h>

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

static int write_to_fd(int fd, const char *path, const struct profile_format *format,
                       const struct profile *profile)
{
    struct output output = {fdopen(dup(fd), "w"), path, .is_file = true};
    if (!output.stream)
        return fail_errno("cannot write %s", path);
    return profile_write(&output, format, profile);
}

int profile_write(struct output *output, const struct profile_format *format,
                  const struct profile *profile)
{
    int written = format->write(output_begin(output), profile), closed = output_close(output);
    return closed < 0 ? closed : written;
}

int profile_save(const char *path, const struct profile_format *format,
                 const struct profile *profile)
{
    struct atomic_file file;
    int status = atomic_file_open(&file, path);
    if (status == 0)
        status = write_to_fd(file.fd, path, format, profile);
    if (status == 0 && (status = atomic_file_commit(&file)) < 0)
        error_set_system(status, "cannot write %s", path);
    atomic_file_close(&file);
    return status;
}
