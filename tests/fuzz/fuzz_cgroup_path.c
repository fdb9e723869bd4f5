/* A cgroup's path, which any user with a delegated cgroup may choose: its owner, and its label. */
#include "fuzz.h"

#include "attribution/cgroup_owner.h"
#include "base/utf8.h"
#include "serve/prometheus_name.h"

static void insist_on_label(const char *value)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    insist(stream);
    print_label(stream, "a", value);
    insist(fclose(stream) == 0 && strncmp(text, "a=\"", 3) == 0);

    const char *at = text + 3;
    for (; *at != '"'; at += utf8_length(at)) {
        if (*at == '\\')
            insist(strchr("\\\"", *++at));
        insist(utf8_length(at) > 0 && utf8_control_length(at) == 0);
    }
    insist(at == text + size - 1);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *path = text_of(data, size);
    struct cgroup_owner owner;
    cgroup_owner_of(path, &owner);
    insist(!*path || *owner.name);
    insist(owner.kind != OWNER_CONTAINER || strlen(owner.container_id) == CONTAINER_ID_LENGTH);
    insist_on_label(path);
    insist_on_label(owner.name);
    free(path);
    return 0;
}
