#include "machine/events.h"

#include "base/array.h"
#include "base/number.h"
#include "base/text.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { EVENT_TEXT_SIZE = 256, FIRST_LISTED_GROUP = 100 };

static void add_part(struct event *event, struct event_code code, const char *cpus)
{
    struct event_part *part = &event->parts[event->part_count++];
    *part = (struct event_part){.code = code, .weight = 1};
    text_copy(part->cpus, sizeof part->cpus, cpus);
}

/* Keeps letters and digits, in lower case, with one underscore for whatever lies between. */
static void set_name(struct event *event, const char *text, size_t length)
{
    size_t used = 0;
    for (size_t i = 0; i < length && used + 1 < sizeof event->name; i++) {
        char c = text[i] >= 'A' && text[i] <= 'Z' ? (char)(text[i] - 'A' + 'a') : text[i];
        if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'))
            event->name[used++] = c;
        else if (used > 0 && event->name[used - 1] != '_')
            event->name[used++] = '_';
    }
    event->name[used - (used > 0 && event->name[used - 1] == '_')] = '\0';
}

/* A hybrid processor has a PMU for each kind of core. They never change, so we look once. */
static struct pmu core_pmus[EVENT_MAX_PARTS];
static size_t core_pmu_count;

static void find_core_pmus(void)
{
    static const char *const globs[] = {"cpu_*", "armv[89]*", "apple_*_pmu", NULL};
    struct path_list names = pmu_names();
    for (size_t i = 0; i < names.count && core_pmu_count < LENGTH(core_pmus); i++)
        core_pmu_count += matches_globs(globs, names.paths[i]) &&
                          pmu_find(names.paths[i], &core_pmus[core_pmu_count]) == 0;
    path_list_free(&names);
}

static size_t hybrid_pmu_count(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_core_pmus);
    return core_pmu_count > 1 ? core_pmu_count : 0;
}

static int add_pmu_part(struct event *event, const struct pmu *pmu, const char *terms)
{
    struct event_code code;
    int status = pmu_encode(pmu, terms, &code);
    if (status < 0)
        return status;
    add_part(event, code, pmu->cpus);
    event->is_shared = pmu->is_shared;
    event->one_core_type =
        event->part_count == 1 && !pmu->is_shared && *pmu->cpus && hybrid_pmu_count() > 0;
    return 0;
}

int event_on_pmu(struct event *event, const struct pmu *pmu, const char *terms)
{
    *event = (struct event){0};
    set_name(event, terms, strlen(terms));
    return add_pmu_part(event, pmu, terms);
}

/* For a generic or raw event: one part, or one for each kind of core. */
static void add_core_parts(struct event *event, struct event_code code)
{
    bool generic = code.type == PERF_TYPE_HARDWARE || code.type == PERF_TYPE_HW_CACHE;
    size_t count = generic || code.type == PERF_TYPE_RAW ? hybrid_pmu_count() : 0;
    if (count == 0)
        add_part(event, code, "");

    event->by_core_type = count > 0;
    for (size_t i = 0; i < count; i++) {
        struct event_code own = code;
        if (generic)
            own.config[0] |= (uint64_t)core_pmus[i].type << 32;
        else
            own.type = core_pmus[i].type;
        add_part(event, own, core_pmus[i].cpus);
    }
}

/* PMU/TERMS/ */
static int parse_pmu_event(struct event *event, char *text)
{
    const char *label = strstr(text, "name=");
    if (label)
        set_name(event, label + strlen("name="), strcspn(label + strlen("name="), ",/"));

    char *terms = text, *name = strsep(&terms, "/");
    if (!terms || !ends_with(terms, "/"))
        return fail(-EINVAL, "write it as PMU/TERMS/, with both slashes");
    terms[strlen(terms) - 1] = '\0';

    struct pmu pmu;
    int status = pmu_find(name, &pmu);
    return status < 0 ? status : add_pmu_part(event, &pmu, terms);
}

static int parse_sysfs_name(struct event *event, const char *name)
{
    struct path_list names = pmu_names();
    int status = 0;
    for (size_t i = 0; status == 0 && i < names.count; i++) {
        struct pmu pmu;
        if (pmu_find(names.paths[i], &pmu) < 0 || !pmu_has_event(&pmu, name))
            continue;
        if (event->part_count == EVENT_MAX_PARTS)
            status = fail(-E2BIG, "many PMUs have it; name one, as in %s/%s/", pmu.name, name);
        else
            status = add_pmu_part(event, &pmu, name);
    }
    path_list_free(&names);
    event->by_core_type = event->part_count > 1 && !event->is_shared;
    return status;
}

static bool parse_raw(const char *text, struct event_code *code)
{
    char number[EVENT_TEXT_SIZE];
    *code = (struct event_code){.type = PERF_TYPE_RAW};
    text_format(number, sizeof number, "%s%s", starts_with(text, "r0x") ? "" : "0x", text + 1);
    return text[0] == 'r' && parse_u64(number, &code->config[0]);
}

/* libpfm4 gives a model's own event with the type of the PMU that has it. */
static int parse_libpfm_name(struct event *event, const char *name)
{
    struct event_code code;
    if (libpfm_event(name, &code, event) < 0)
        return fail(-ENOENT, "the kernel does not list it, and %s", error_text());
    for (size_t i = 0; i < hybrid_pmu_count(); i++) {
        if (core_pmus[i].type == code.type) {
            add_part(event, code, core_pmus[i].cpus);
            event->one_core_type = true;
            return 0;
        }
    }
    add_core_parts(event, code);
    return 0;
}

static int parse_without_modifier(struct event *event, char *text, const struct machine *machine)
{
    struct event_code code;
    const char *generic = generic_event(text, &code);
    const char *name = generic ? generic : text;
    set_name(event, name, strlen(name));

    if (generic || parse_raw(text, &code)) {
        add_core_parts(event, code);
        return 0;
    }
    if (strcmp(text, "flops") == 0)
        return flops_event(event, machine);
    if (strchr(text, '/'))
        return parse_pmu_event(event, text);

    int status = parse_sysfs_name(event, text);
    return status < 0 || event->part_count > 0 ? status : parse_libpfm_name(event, text);
}

/* Takes :u or :k from the end, or the u or k after PMU/TERMS/. Gives that letter, or 0. */
static char strip_modifier(char *text)
{
    size_t length = strlen(text);
    if (length < 2 || !strchr(":/", text[length - 2]) || !strchr("uk", text[length - 1]))
        return 0;
    char letter = text[length - 1], *mark = text + length - 2;
    mark[*mark == '/'] = '\0';
    return letter;
}

int event_parse(struct event *event, const char *text, const struct machine *machine)
{
    char copy[EVENT_TEXT_SIZE];
    *event = (struct event){0};
    if (!*text || !text_copy(copy, sizeof copy, text))
        return fail(-EINVAL, "an event's name has 1 to %d characters", EVENT_TEXT_SIZE - 1);

    char modifier = strip_modifier(copy);
    int status = *copy ? parse_without_modifier(event, copy, machine) : fail(-EINVAL, "no name");
    if (status == 0 && !*event->name)
        status = fail(-EINVAL, "its name has no letter or digit");
    if (status < 0)
        return fail(status, "event '%s': %s", text, error_text());

    event->user_only |= modifier == 'u';
    event->kernel_only |= modifier == 'k';
    if (event->user_only && event->kernel_only) { /* as in libpfm4's NAME:u:k */
        event->user_only = event->kernel_only = false;
        set_name(event, text, strlen(text));
    } else if (modifier) {
        text_format(copy, sizeof copy, "%s_%s", event->user_only ? "user" : "kernel", event->name);
        set_name(event, copy, strlen(copy));
    }
    return 0;
}

struct event *event_list_find(const struct event_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->events[i].name, name) == 0)
            return &list->events[i];
    return NULL;
}

static int add_event(struct event_list *list, const char *text, unsigned group,
                     const struct machine *machine)
{
    struct event event;
    int status = event_parse(&event, text, machine);
    if (status < 0)
        return status;
    struct event *listed = event_list_find(list, event.name);
    if (listed) {
        listed->group = group ? group : listed->group;
        return 0;
    }
    if (list->count == MAX_EVENTS)
        return fail(-E2BIG, "at most %d events can be counted", MAX_EVENTS);

    struct event *place = APPEND(list->events, list->count);
    if (!place)
        return fail_no_memory();
    *place = event;
    place->group = group;
    return 0;
}

/* Up to the next comma or brace that is not between a PMU's slashes. */
static size_t event_length(const char *text)
{
    size_t length = 0;
    for (bool in_terms = false; text[length] && (in_terms || !strchr(",{}", text[length]));)
        in_terms ^= text[length++] == '/';
    return length;
}

int event_list_add(struct event_list *list, const char *text, const struct machine *machine)
{
    unsigned group = 0;
    for (const char *rest = text;; rest++) {
        if (*rest == '{' && !group) {
            group = FIRST_LISTED_GROUP + list->group_count++;
            rest++;
        }
        char name[EVENT_TEXT_SIZE + 1];
        size_t length = event_length(rest);
        text_format(name, sizeof name, "%.*s", (int)length, rest);
        int status = add_event(list, text_trim(name), group, machine);
        if (status < 0)
            return status;

        rest += length;
        if (*rest == '}' && group) {
            group = 0;
            rest++;
        }
        if (!*rest && !group)
            return 0;
        if (*rest != ',')
            return fail(-EINVAL, "the braces in '%s' do not match", text);
    }
}

void event_list_free(struct event_list *list)
{
    free(list->events);
    *list = (struct event_list){0};
}

bool event_is_software(const struct event *event)
{
    return event->parts[0].code.type == PERF_TYPE_SOFTWARE;
}
