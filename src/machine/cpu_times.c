#include "machine/cpu_times.h"

#include "base/number.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Guest time follows these in the file, but is already part of USER and NICE. */
enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL };

/* The line of interrupts has a number for each that the machine could have. */
enum { TEXT_BASE_SIZE = 256 << 10, TEXT_SIZE_PER_CPU = 512 };

int cpu_times_open(struct cpu_times *times, const struct machine *machine)
{
    *times = (struct cpu_times){
        .machine = machine,
        .text_size = TEXT_BASE_SIZE + TEXT_SIZE_PER_CPU * machine->cpu_count,
        .tick_us = 1000000 / (uint64_t)sysconf(_SC_CLK_TCK),
    };
    times->cpus = calloc(machine->cpu_count, sizeof *times->cpus);
    times->text = malloc(times->text_size);
    if (!times->cpus || !times->text)
        return fail_no_memory();

    int status = kernel_file_open(&times->file, "/proc/stat");
    if (status == 0 && (status = cpu_times_read(times)) < 0)
        error_set_system(status, "cannot read /proc/stat");
    return status;
}

void cpu_times_close(struct cpu_times *times)
{
    kernel_file_close(&times->file);
    free(times->cpus);
    free(times->text);
}

static bool parse_line(struct cpu_time *time, const char *line, uint64_t tick_us)
{
    uint64_t fields[CPU_TIME_FIELDS] = {0}, us[CPU_TIME_FIELDS];
    size_t count = 0;
    while (count < CPU_TIME_FIELDS && scan_u64(&line, &fields[count]))
        count++;
    if (count <= IDLE)
        return false;

    /* The kernel may move a sleep from iowait to idle, or back, while it lasts. */
    fields[IDLE] += fields[IOWAIT];

    /* Field by field: on some hypervisors steal can fall. */
    for (size_t i = 0; i < CPU_TIME_FIELDS; i++)
        us[i] = rise(time->fields[i], fields[i]) * tick_us;
    memcpy(time->fields, fields, sizeof fields);
    time->busy_us = us[USER] + us[NICE] + us[SYSTEM] + us[IRQ] + us[SOFTIRQ];
    time->steal_us = us[STEAL];
    time->total_us = time->busy_us + time->steal_us + us[IDLE];
    return true;
}

int cpu_times_read(struct cpu_times *times)
{
    const struct machine *machine = times->machine;
    for (size_t i = 0; i < machine->cpu_count; i++)
        times->cpus[i].known = false;
    int status = kernel_file_text(&times->file, times->text, times->text_size);
    if (status < 0 || !starts_with(times->text, "cpu"))
        return status < 0 ? status : -EBADMSG;

    for (const char *line = times->text; starts_with(line, "cpu");) {
        const char *numbers = line + strlen("cpu");
        const struct cpu *cpu;
        uint64_t id;
        if (*numbers != ' ' && scan_u64(&numbers, &id) && id <= UINT32_MAX &&
            (cpu = machine_cpu(machine, (unsigned)id))) {
            struct cpu_time *time = &times->cpus[cpu - machine->cpus];
            time->known = parse_line(time, numbers, times->tick_us);
        }
        line = strchrnul(line, '\n');
        line += *line == '\n';
    }

    for (size_t i = 0; i < machine->cpu_count; i++) {
        struct cpu_time *time = &times->cpus[i];
        bool listed = time->known;
        time->known &= time->listed;
        time->listed = listed;
    }
    return 0;
}
