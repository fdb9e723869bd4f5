#include "profile/baseline.h"

#include "symbols/call_tree.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

const struct json_format profile_document = {"prony-profile", 1, "a profile in JSON"};

/* The object's directory is left out, so that two builds of one program match. */
static char *key_of(const char *name, const char *object)
{
    return text_new("%s\n%s", name, object ? basename(object) : "");
}

static int add_function(json_t *baseline, const json_t *function)
{
    const json_t *name, *self, *cpu_s;
    if (!(name = json_member(function, "functions[]", "name", KIND_TEXT)) ||
        !(self = json_member(function, "functions[]", "self", KIND_OBJECT)) ||
        !(cpu_s = json_member(self, "functions[].self", "cpu_s", KIND_NUMBER)))
        return -EBADMSG;
    char *key =
        key_of(json_string_value(name), json_string_value(json_object_get(function, "object")));
    double before_s = json_number_value(json_object_get(baseline, key));
    json_object_set_new(baseline, key, json_real(before_s + json_number_value(cpu_s)));
    free(key);
    return 0;
}

int baseline_load(const char *path, json_t **baseline)
{
    json_t *document;
    int status = json_load(path, &profile_document, &document);
    if (status < 0)
        return status;

    *baseline = must(json_object());
    const json_t *functions = json_member(document, "", "functions", KIND_LIST);
    status = functions ? 0 : -EBADMSG;
    for (size_t i = 0; status == 0 && i < json_array_size(functions); i++)
        status = add_function(*baseline, json_array_get(functions, i));
    json_decref(document);
    return status < 0 ? fail(status, "%s: %s", path, error_text()) : 0;
}

double baseline_cpu_s(const json_t *baseline, const struct function *function)
{
    char *key = key_of(function->name, function->object);
    double cpu_s = json_number_value(json_object_get(baseline, key));
    free(key);
    return cpu_s;
}
