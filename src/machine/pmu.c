#include "machine/pmu.h"

#include "base/array.h"
#include "base/number.h"
#include "base/text.h"

#include <string.h>

enum { TERMS_SIZE = 256 };

static int describe(struct pmu *pmu, const char *parent, const char *name)
{
    int64_t type;
    *pmu = (struct pmu){0};
    if (!text_copy(pmu->name, sizeof pmu->name, name) ||
        !text_format(pmu->directory, sizeof pmu->directory, "%s/%s", parent, name) ||
        sysroot_number(&type, "%s/type", pmu->directory) < 0)
        return fail(-ENOENT, "the kernel has no PMU named %s in " PMU_DIRECTORY, name);

    pmu->type = (uint32_t)type;
    pmu->is_shared = sysroot_text(pmu->cpus, sizeof pmu->cpus, "%s/cpumask", pmu->directory) == 0;
    if (!pmu->is_shared)
        sysroot_text(pmu->cpus, sizeof pmu->cpus, "%s/cpus", pmu->directory);
    return 0;
}

int pmu_find(const char *name, struct pmu *pmu)
{
    /* The entries of PMU_DIRECTORY are links into /sys/devices, which a copy may lack. */
    int status = describe(pmu, PMU_DIRECTORY, name);
    return status == 0 || sysroot_is_live() ? status : describe(pmu, "/sys/devices", name);
}

struct path_list pmu_names(void)
{
    struct path_list list = sysroot_glob(PMU_DIRECTORY "/*");
    for (size_t i = 0; i < list.count; i++) {
        const char *name = list.paths[i] + sizeof PMU_DIRECTORY;
        memmove(list.paths[i], name, strlen(name) + 1);
    }
    return list;
}

bool pmu_has_event(const struct pmu *pmu, const char *event)
{
    return *event && sysroot_exists("%s/events/%s", pmu->directory, event);
}

static uint64_t *config_named(struct event_code *code, const char *name)
{
    static const char *const names[] = {"config", "config1", "config2"};
    for (size_t i = 0; i < LENGTH(names); i++)
        if (strcmp(name, names[i]) == 0)
            return &code->config[i];
    return NULL;
}

/* Spreads a value over bit ranges such as "0-7,32-35", lowest bits first. */
static bool deposit_bits(uint64_t *config, const char *ranges, uint64_t value)
{
    for (uint64_t low, high; scan_u64(&ranges, &low); ranges += *ranges == ',') {
        high = low;
        if (*ranges == '-') {
            ranges++;
            scan_u64(&ranges, &high);
        }
        for (uint64_t bit = low; bit <= high && bit < 64; bit++, value >>= 1)
            *config = (*config & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
    }
    return value == 0;
}

static int encode_term(const struct pmu *pmu, const char *term, const char *number,
                       struct event_code *code)
{
    uint64_t value = 1, *config = config_named(code, term);
    if (number && !parse_u64(number, &value))
        return fail(-EINVAL, "the term %s of PMU %s needs a number, not '%s'", term, pmu->name,
                    number);
    if (config) {
        *config = value;
        return 0;
    }

    char format[128], *ranges = format;
    if (sysroot_text(format, sizeof format, "%s/format/%s", pmu->directory, term) < 0)
        return fail(-ENOENT, "PMU %s has no event or term '%s'", pmu->name, term);
    config = config_named(code, strsep(&ranges, ":"));
    if (!config || !ranges || !deposit_bits(config, ranges, value))
        return fail(-ERANGE, "the value of %s does not fit PMU %s", term, pmu->name);
    return 0;
}

static int encode_terms(const struct pmu *pmu, char *terms, bool with_names,
                        struct event_code *code)
{
    int status = 0;
    for (char *number; status == 0 && (number = strsep(&terms, ","));) {
        char *term = text_trim(strsep(&number, "=")), named[TERMS_SIZE];
        if (with_names && !number &&
            sysroot_text(named, sizeof named, "%s/events/%s", pmu->directory, term) == 0)
            status = encode_terms(pmu, named, false, code);
        else if (strcmp(term, "name") != 0 && !(number && *number == '?'))
            status = encode_term(pmu, term, number, code);
    }
    return status;
}

int pmu_encode(const struct pmu *pmu, const char *terms, struct event_code *code)
{
    char copy[TERMS_SIZE];
    *code = (struct event_code){.type = pmu->type};
    if (!text_copy(copy, sizeof copy, terms))
        return fail(-E2BIG, "an event's terms have at most %d characters", TERMS_SIZE - 1);
    return encode_terms(pmu, copy, true, code);
}

double pmu_event_scale(const struct pmu *pmu, const char *event)
{
    char text[64];
    double scale;
    bool given = sysroot_text(text, sizeof text, "%s/events/%s.scale", pmu->directory, event) == 0;
    return given && parse_double(text, &scale) && scale > 0 ? scale : 1;
}
