#include "load/calibration_cache.h"

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json_parse.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "base/text_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Increment this when a trigger's cost or side effects change. */
enum { CACHE_VERSION = 1 };

enum { MAX_MIB = 1 };

/* A mistyped PRONY_CALIBRATION must not overwrite another file, or /dev/null. */
static bool may_replace(const char *path)
{
    static const char ours[] = "{\n  \"machine\": ";
    char start[sizeof ours] = "";
    struct stat status;
    if (stat(path, &status) < 0)
        return true;
    return S_ISREG(status.st_mode) && path_read_text(path, start, sizeof start) >= 0 &&
           starts_with(ours, start);
}

static bool find_cache_path(char path[PATH_SIZE], bool create)
{
    const char *chosen = secure_getenv("PRONY_CALIBRATION");
    if (chosen && *chosen)
        return text_copy(path, PATH_SIZE, chosen) && may_replace(path);
    return user_file(path, PATH_SIZE, "calibration.json", create);
}

static json_t *read_cache(const struct machine *machine)
{
    char path[PATH_SIZE];
    struct utsname system = {0};
    uname(&system);
    json_t *fingerprint =
        json_sprintf("%d: %s, family %u, model %u, %zu CPUs, Linux %s", CACHE_VERSION,
                     machine->identity.model_name, machine->identity.family,
                     machine->identity.model, machine->cpu_count, system.release);
    json_t *cache = NULL;
    char *text = NULL;
    size_t size;
    if (find_cache_path(path, false) && text_file_read(path, MAX_MIB, &text, &size) == 0)
        json_parse(text, size, 0, &cache);
    free(text);
    if (!json_equal(json_object_get(cache, "machine"), fingerprint)) {
        json_decref(cache);
        cache = json_pack("{sO}", "machine", fingerprint);
    }
    json_decref(fingerprint);
    return cache;
}

json_t *calibration_cache_get(const struct machine *machine, const char *key)
{
    json_t *cache = read_cache(machine), *value = json_incref(json_object_get(cache, key));
    json_decref(cache);
    return value;
}

void calibration_cache_put(const struct machine *machine, const char *key, json_t *value)
{
    char path[PATH_SIZE], *text = NULL;
    json_t *cache = read_cache(machine);
    if (json_object_set_new(cache, key, value) == 0 && find_cache_path(path, true) &&
        (text = json_dumps(cache, JSON_INDENT(2) | JSON_REAL_PRECISION(6))))
        atomic_file_write(path, text, strlen(text), ATOMIC_PRIVATE);
    free(text);
    json_decref(cache);
}

int calibration_cache_clear(void)
{
    char path[PATH_SIZE];
    if (find_cache_path(path, false) && access(path, R_OK) == 0 && unlink(path) < 0)
        return fail_errno("cannot replace the calibration in %s", path);
    return 0;
}
