#include "attribution/cgroup_owner.h"

#include "base/array.h"
#include "base/text.h"

#include <string.h>

#define HEX_DIGITS "0123456789abcdef"

/* A static pod has a hash where others have a UUID. */
enum { STATIC_POD_UID_LENGTH = 32 };

static bool match_unit(const char *component, struct cgroup_owner *owner)
{
    const char *suffix = strrchr(component, '.');
    if (!suffix || !has_word(".service .scope .slice .socket .mount .swap", suffix))
        return false;
    text_copy(owner->unit, sizeof owner->unit, component);
    text_copy(owner->name, sizeof owner->name, component);
    return true;
}

/* podUID; or, where systemd manages the cgroups, kubepods-CLASS-podUID.slice with _ for -. */
static bool match_pod(const char *component, struct cgroup_owner *owner)
{
    const char *uid = starts_with(component, "pod") ? component : strstr(component, "-pod");
    if (!uid)
        return false;
    uid = strchr(uid, 'd') + 1;
    size_t length = strspn(uid, HEX_DIGITS "-_");
    if (length != POD_UID_LENGTH && length != STATIC_POD_UID_LENGTH)
        return false;

    text_copy(owner->pod_uid, length + 1, uid);
    for (char *c = owner->pod_uid; (c = strchr(c, '_'));)
        *c = '-';
    text_format(owner->name, sizeof owner->name, "pod %.8s", owner->pod_uid);
    return true;
}

/* `before` is the path up to a container's ID. NULL if it is no runtime's, as with the monitor in
 * libpod-conmon-ID.scope. */
static const char *runtime_of(const char *before)
{
    static const char *const runtimes[][2] = {
        {"/docker/", "docker"},
        {"/docker-", "docker"},
        {":docker:", "docker"},
        {"/containerd/", "containerd"},
        {"/cri-containerd-", "containerd"},
        {":cri-containerd:", "containerd"},
        {"/crio-", "cri-o"},
        {"/libpod-", "podman"},
        {"/", "container"},
    };
    for (size_t i = 0; i < LENGTH(runtimes); i++)
        if (ends_with(before, runtimes[i][0]))
            return runtimes[i][1];
    return NULL;
}

static bool match_container(const char *path, struct cgroup_owner *owner)
{
    size_t end = strlen(path) - (ends_with(path, ".scope") ? strlen(".scope") : 0);
    if (end <= CONTAINER_ID_LENGTH)
        return false;
    const char *id = path + end - CONTAINER_ID_LENGTH;
    if (strspn(id, HEX_DIGITS) != CONTAINER_ID_LENGTH)
        return false;
    char before[PATH_SIZE];
    text_copy(before, (size_t)(id - path) + 1, path);
    const char *runtime = runtime_of(before);
    if (!runtime)
        return false;

    text_copy(owner->container_id, sizeof owner->container_id, id);
    if (*owner->pod_uid)
        text_format(owner->name, sizeof owner->name, "pod %.8s/%.12s", owner->pod_uid, id);
    else
        text_format(owner->name, sizeof owner->name, "%s %.12s", runtime, id);
    return true;
}

static bool match_job(const char *component, struct cgroup_owner *owner)
{
    if (!starts_with(component, "job_"))
        return false;
    const char *number = component + strlen("job_");
    size_t length = strspn(number, "0123456789");
    if (length == 0 || number[length] || length >= sizeof owner->slurm_job)
        return false;
    text_copy(owner->slurm_job, sizeof owner->slurm_job, number);
    text_format(owner->name, sizeof owner->name, "job %s", number);
    return true;
}

/* One component may be several things: a container's scope is also a unit. */
static enum owner_kind match_last_component(const char *path, struct cgroup_owner *owner)
{
    const char *slash = strrchr(path, '/'), *component = slash ? slash + 1 : path;
    enum owner_kind kind = match_unit(component, owner) ? OWNER_UNIT : OWNER_NONE;
    if (strstr(path, "kubepods") && match_pod(component, owner))
        kind = OWNER_POD;
    if (match_container(path, owner))
        kind = OWNER_CONTAINER;
    if (strstr(path, "slurm") && match_job(component, owner))
        kind = OWNER_JOB;
    return kind;
}

void cgroup_owner_of(const char *path, struct cgroup_owner *owner)
{
    *owner = (struct cgroup_owner){0};
    char prefix[PATH_SIZE];
    text_copy(prefix, sizeof prefix, path);
    size_t named = 0; /* how much of the path the name stands for */
    for (size_t end = 0; prefix[end];) {
        end += 1 + strcspn(prefix + end + 1, "/");
        char next = prefix[end];
        prefix[end] = '\0';
        enum owner_kind kind = match_last_component(prefix, owner);
        prefix[end] = next;
        if (kind != OWNER_NONE) {
            owner->kind = kind;
            named = end;
        }
    }
    size_t used = strlen(owner->name);
    text_copy(owner->name + used, sizeof owner->name - used, prefix + named);
}

const char *owner_kind_name(enum owner_kind kind)
{
    static const char *const names[] = {
        [OWNER_NONE] = "cgroup",         [OWNER_UNIT] = "unit", [OWNER_POD] = "pod",
        [OWNER_CONTAINER] = "container", [OWNER_JOB] = "job",
    };
    return names[kind];
}
