#include "machine/machine.h"

#include "base/array.h"
#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "machine/cpu_list.h"

#include <stdlib.h>
#include <string.h>

enum { LISTING_SIZE = 8 << 20 };

static void mark(bool *online, const char *digits)
{
    uint64_t id;
    if (scan_u64(&digits, &id) && id < MAX_CPUS)
        online[id] = true;
}

static bool mark_from_online_file(bool *online)
{
    char list[4096];
    if (sysroot_text(list, sizeof list, CPU_DIRECTORY "/online") < 0 || !*list)
        return false;
    for (unsigned id = 0; id < MAX_CPUS; id++)
        online[id] = cpu_list_has(list, id);
    return true;
}

static bool mark_from_directories(bool *online)
{
    struct path_list list = sysroot_glob(CPU_DIRECTORY "/cpu[0-9]*");
    bool any = list.count > 0;
    for (size_t i = 0; i < list.count; i++) {
        int64_t is_online;
        if (sysroot_number(&is_online, "%s/online", list.paths[i]) < 0 || is_online)
            mark(online, list.paths[i] + strlen(CPU_DIRECTORY "/cpu"));
    }
    path_list_free(&list);
    return any;
}

/* From lines such as "cpu3 ..." or "processor : 3". */
static bool mark_from_listing(bool *online, const char *path, const char *prefix, const char *gap)
{
    char *text = malloc(LISTING_SIZE);
    if (!text)
        return false;
    sysroot_text(text, LISTING_SIZE, "%s", path);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (!starts_with(line, prefix))
            continue;
        line += strlen(prefix);
        line += strspn(line, gap);
        if (*line != ' ')
            mark(online, line);
    }
    free(text);
    return memchr(online, true, MAX_CPUS) != NULL;
}

static int label_of(unsigned cpu, const char *name, int otherwise)
{
    int64_t label;
    int status = sysroot_number(&label, CPU_DIRECTORY "/cpu%u/topology/%s", cpu, name);
    return status == 0 && label >= 0 && label <= INT32_MAX ? (int)label : otherwise;
}

static int compare_labels(const void *a, const void *b)
{
    const struct cpu *left = a, *right = b;
    if (left->package_id != right->package_id)
        return left->package_id - right->package_id;
    return left->core_id - right->core_id;
}

static void number_by_labels(struct machine *machine)
{
    qsort(machine->cpus, machine->cpu_count, sizeof *machine->cpus, compare_labels);
    for (size_t i = 0; i < machine->cpu_count; i++) {
        struct cpu *cpu = &machine->cpus[i];
        machine->package_count += i == 0 || cpu[-1].package_id != cpu->package_id;
        machine->core_count += i == 0 || compare_labels(cpu - 1, cpu) != 0;
        cpu->package = cpu->die = (int)machine->package_count - 1;
        cpu->core = (int)machine->core_count - 1;
    }
    machine->die_count = machine->package_count;
    machine->numa_count = 1;
}

int topology_from_labels(struct machine *machine)
{
    bool online[MAX_CPUS] = {0};
    if (!mark_from_online_file(online) && !mark_from_directories(online) &&
        !mark_from_listing(online, "/proc/stat", "cpu", ""))
        mark_from_listing(online, "/proc/cpuinfo", "processor", " \t:");
    /* Something must be running this machine. */
    if (!memchr(online, true, MAX_CPUS))
        online[0] = true;

    for (unsigned id = 0; id < MAX_CPUS; id++) {
        if (!online[id])
            continue;
        struct cpu *cpu = APPEND(machine->cpus, machine->cpu_count);
        if (!cpu)
            return fail_no_memory();
        *cpu = (struct cpu){
            .id = id,
            .l3cache = NO_INDEX,
            .numa = NO_INDEX,
            .core_id = label_of(id, "core_id", (int)id),
            .package_id = label_of(id, "physical_package_id", 0),
        };
    }
    number_by_labels(machine);
    return 0;
}
