#include "load/store.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json_parse.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "base/text_file.h"
#include "base/user_directory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Raise it when a trigger's cost or side effects change. */
enum { STORE_VERSION = 1 };

enum { MAX_MIB = 1 };

/* A mistyped PRONY_CALIBRATION must not cost another file, or /dev/null. */
static bool may_replace(const char *path)
{
    static const char ours[] = "{\n  \"machine\": ";
    char start[sizeof ours] = "";
    struct stat status;
    if (stat(path, &status) < 0)
        return true;
    int fd = S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    bool is_ours = fd >= 0 && read(fd, start, sizeof start - 1) >= 0 && starts_with(ours, start);
    file_close(&fd);
    return is_ours;
}

static bool find_store(char path[PATH_SIZE], bool create)
{
    char directory[PATH_SIZE];
    const char *chosen = secure_getenv("PRONY_CALIBRATION");
    if (chosen && *chosen)
        return text_copy(path, PATH_SIZE, chosen) && may_replace(path);
    return user_directory(directory, sizeof directory, create) == 0 &&
           text_format(path, PATH_SIZE, "%s/calibration.json", directory);
}

static json_t *read_store(const struct machine *machine)
{
    char path[PATH_SIZE];
    struct utsname system = {0};
    uname(&system);
    json_t *owner = json_sprintf("%d: %s, family %u, model %u, %zu CPUs, Linux %s", STORE_VERSION,
                                 machine->identity.model_name, machine->identity.family,
                                 machine->identity.model, machine->cpu_count, system.release);
    json_t *store = NULL;
    char *text = NULL;
    size_t size;
    if (find_store(path, false) && text_file_read(path, MAX_MIB, &text, &size) == 0)
        json_parse(text, size, 0, &store);
    free(text);
    if (!json_equal(json_object_get(store, "machine"), owner)) {
        json_decref(store);
        store = json_pack("{sO}", "machine", owner);
    }
    json_decref(owner);
    return store;
}

json_t *store_get(const struct machine *machine, const char *key)
{
    json_t *store = read_store(machine), *value = json_incref(json_object_get(store, key));
    json_decref(store);
    return value;
}

void store_put(const struct machine *machine, const char *key, json_t *value)
{
    char path[PATH_SIZE], draft[PATH_SIZE];
    json_t *store = read_store(machine);
    int fd = -1;
    if (json_object_set_new(store, key, value) == 0 && find_store(path, true) &&
        text_format(draft, sizeof draft, "%s.XXXXXX", path))
        fd = mkostemp(draft, O_CLOEXEC);
    if (fd >= 0) {
        bool written = json_dumpfd(store, fd, JSON_INDENT(2) | JSON_REAL_PRECISION(6)) == 0;
        if (close(fd) < 0 || !written || rename(draft, path) < 0)
            unlink(draft);
    }
    json_decref(store);
}

int store_forget(void)
{
    char path[PATH_SIZE];
    if (find_store(path, false) && access(path, R_OK) == 0 && unlink(path) < 0)
        return fail_errno("cannot replace the calibration in %s", path);
    return 0;
}
