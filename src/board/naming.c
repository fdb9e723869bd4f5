#include "board/naming.h"

#include "base/array.h"
#include "base/text.h"

const char *scope_name(enum scope_kind kind)
{
    static const char *const names[SCOPE_KINDS] = {
        [SCOPE_SYSTEM] = "system",   [SCOPE_PACKAGE] = "package", [SCOPE_DIE] = "die",
        [SCOPE_L3CACHE] = "l3cache", [SCOPE_CORE] = "core",       [SCOPE_CPU] = "cpu",
        [SCOPE_NUMA] = "numa",       [SCOPE_CMD] = "cmd",         [SCOPE_CGROUP] = "cgroup",
        [SCOPE_APP] = "app",         [SCOPE_GPU] = "gpu",
    };
    return names[kind];
}

bool scope_is_cpu_part(enum scope_kind kind)
{
    return kind >= SCOPE_PACKAGE && kind <= SCOPE_NUMA;
}

bool scope_is_numbered(enum scope_kind kind)
{
    return scope_is_cpu_part(kind) || kind == SCOPE_GPU;
}

bool is_gpu_meter(const struct meter_record *record)
{
    return record->scope == SCOPE_GPU || starts_with(record->name, "system.accelerator_");
}

const char *kind_name(enum prony_kind kind)
{
    return kind == PRONY_COUNTER ? "counter" : "gauge";
}

const char *quality_name(enum prony_quality quality)
{
    static const char *const names[] = {
        [PRONY_MEASURED] = "measured",
        [PRONY_PROBED] = "probed",
        [PRONY_ESTIMATED] = "estimated",
    };
    return names[quality];
}

bool meter_name(char name[METER_NAME_SIZE], struct scope scope, const char *quantity)
{
    const char *kind = scope_name(scope.kind);
    if (scope_is_numbered(scope.kind))
        return text_format(name, METER_NAME_SIZE, "%s%u.%s", kind, scope.index, quantity);
    return text_format(name, METER_NAME_SIZE, "%s.%s", kind, quantity);
}

const char *meter_quantity(const char *name)
{
    const char *dot = strchr(name, '.');
    return dot ? dot + 1 : name;
}

const char *unit_of_name(const char *name)
{
    static const struct {
        const char *ending, *unit;
    } units[] = {
        {"_mhz", "MHz"}, {"_pct", "%"}, {"_c", "C"},     {"_j", "J"},          {"_w", "W"},
        {"_s", "s"},     {"_ns", "ns"}, {"_bytes", "B"}, {"_estimate_g", "g"},
    };
    for (size_t i = 0; i < LENGTH(units); i++)
        if (ends_with(name, units[i].ending))
            return units[i].unit;
    return "";
}

bool is_plain_name(const char *text, const char *extra)
{
    for (const char *c = text; *c; c++) {
        bool letter = (*c >= 'a' && *c <= 'z') || (*c >= 'A' && *c <= 'Z');
        if (!letter && !(*c >= '0' && *c <= '9') && *c != '_' && *c != '-' && !strchr(extra, *c))
            return false;
    }
    return *text != '\0';
}

bool meter_record_init(struct meter_record *record, struct scope scope, const char *quantity)
{
    *record = (struct meter_record){
        .kind = PRONY_GAUGE,
        .quality = PRONY_MEASURED,
        .scope = (uint8_t)scope.kind,
        .scope_index = scope.index,
        .scale = 1,
        .numerator = COLUMN_NONE,
        .denominator = COLUMN_NONE,
    };
    text_copy(record->unit, sizeof record->unit, unit_of_name(quantity));
    return meter_name(record->name, scope, quantity);
}

int compare_meter_names(const void *a, const void *b)
{
    return strverscmp(a, b);
}
