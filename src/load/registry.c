#include "load/registry.h"

#include "base/sized_options.h"
#include "base/sysroot.h"
#include "base/text.h"

#include <dlfcn.h>
#include <string.h>

enum { MAX_NAME_LENGTH = 31 };

extern const struct prony_trigger instructions_trigger, flops_trigger, branch_misses_trigger,
    l2_hits_trigger, l3_hits_trigger, l3_misses_trigger, mem_read_trigger, mem_write_trigger,
    context_switches_trigger, page_faults_trigger, interrupts_trigger, syscalls_trigger,
    user_time_trigger, system_time_trigger;

static const struct prony_trigger *triggers[PRONY_MAX_EVENTS] = {
    [PRONY_INSTRUCTIONS] = &instructions_trigger,
    [PRONY_FLOPS] = &flops_trigger,
    [PRONY_BRANCH_MISSES] = &branch_misses_trigger,
    [PRONY_L2_HITS] = &l2_hits_trigger,
    [PRONY_L3_HITS] = &l3_hits_trigger,
    [PRONY_L3_MISSES] = &l3_misses_trigger,
    [PRONY_MEM_READ] = &mem_read_trigger,
    [PRONY_MEM_WRITE] = &mem_write_trigger,
    [PRONY_CONTEXT_SWITCHES] = &context_switches_trigger,
    [PRONY_PAGE_FAULTS] = &page_faults_trigger,
    [PRONY_INTERRUPTS] = &interrupts_trigger,
    [PRONY_SYSCALLS] = &syscalls_trigger,
    [PRONY_USER_TIME] = &user_time_trigger,
    [PRONY_SYSTEM_TIME] = &system_time_trigger,
};

/* Copies of the added descriptors, extended to this version's size. */
static struct prony_trigger added[PRONY_MAX_EVENTS - BUILT_IN_EVENTS];

const struct prony_trigger *prony_trigger_at(size_t index)
{
    return index < PRONY_MAX_EVENTS ? triggers[index] : NULL;
}

int trigger_find(const char *name)
{
    for (int event = 0; prony_trigger_at((size_t)event); event++)
        if (strcmp(triggers[event]->name, name) == 0)
            return event;
    return fail(-ENOENT, "there is no event '%.64s'", name);
}

/* The reserved names are the other fields of a profile's step. */
static bool is_free_name(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-");
    return length > 0 && length <= MAX_NAME_LENGTH && !name[length] && trigger_find(name) < 0 &&
           !has_word("seconds user-cycles system-cycles stall-cycles", name);
}

int prony_trigger_add(const struct prony_trigger *trigger)
{
    struct prony_trigger copy;
    int status = sized_options_copy(&copy, sizeof copy, trigger);
    if (status < 0)
        return status;
    if (!copy.name || !copy.summary || !copy.fire || (copy.count && !copy.counted_by))
        return fail(-EINVAL, "a trigger needs a name, a summary and fire(), and with count() also "
                             "counted_by");
    if (!is_free_name(copy.name))
        return fail(-EEXIST, "the name '%.64s' is taken, or is not 1 to %d of a-z, 0-9 and '-'",
                    copy.name, MAX_NAME_LENGTH);

    for (size_t event = BUILT_IN_EVENTS; event < PRONY_MAX_EVENTS; event++) {
        if (!triggers[event]) {
            added[event - BUILT_IN_EVENTS] = copy;
            triggers[event] = &added[event - BUILT_IN_EVENTS];
            return 0;
        }
    }
    return fail(-E2BIG, "at most %d triggers can be added", PRONY_MAX_EVENTS - BUILT_IN_EVENTS);
}

int prony_trigger_add_plugin(const char *path)
{
    /* Without a slash, dlopen would search the system's libraries for it. */
    char file[PATH_SIZE];
    if (!text_format(file, sizeof file, "%s%s", strchr(path, '/') ? "" : "./", path))
        return fail(-ENAMETOOLONG, "a plug-in's path has at most %d bytes", PATH_SIZE - 3);
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(-ENOENT, "cannot load the plug-in %s", dlerror());

    const struct prony_trigger *trigger = dlsym(library, "prony_trigger_plugin");
    int status = trigger ? prony_trigger_add(trigger)
                         : fail(-ENOEXEC, "it does not define prony_trigger_plugin");
    if (status == 0)
        return 0;
    dlclose(library);
    return fail(status, "plug-in %s: %s", path, error_text());
}

static int check_choice(const struct prony_trigger *trigger, const char *what, const char *offered,
                        const char *chosen)
{
    if (!chosen || (offered && has_word(offered, chosen)))
        return 0;
    if (!offered)
        return fail(-EINVAL, "%s does not take a %s", trigger->name, what);
    return fail(-EINVAL, "%s has no %s '%.64s'; choose among: %s", trigger->name, what, chosen,
                offered);
}

int trigger_check_setup(const struct prony_trigger *trigger,
                        const struct prony_trigger_setup *setup)
{
    bool is_isa_name = setup->variant && has_word("sse2 avx2 avx512 neon", setup->variant);
    const char *modes = trigger->reach == PRONY_IN_MEMORY ? "use bypass" : NULL;
    if (check_choice(trigger, "variant", trigger->variants,
                     is_isa_name ? "simd" : setup->variant) ||
        check_choice(trigger, "pattern", trigger->patterns, setup->pattern) ||
        check_choice(trigger, "cache mode", modes, setup->cache))
        return -EINVAL;

    uint64_t bytes = setup->working_set;
    if (bytes && trigger->reach == PRONY_NO_BUFFER)
        return fail(-EINVAL, "%s has no working set", trigger->name);
    if (bytes && (bytes < MIN_WORKING_SET || bytes > MAX_WORKING_SET))
        return fail(-EINVAL, "a working set is from 16KiB to 16GiB");
    return 0;
}
