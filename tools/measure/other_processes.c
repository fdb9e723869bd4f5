#include "measure/other_processes.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "base/utf8.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LEAST_RECORDED_CPUS 0.005 /* for one process, between two updates */
#define LEAST_NAMED_CPUS    0.05

enum { MOST_NAMED = 3, MAX_PROGRAMS = 1024 };

struct other_process {
    pid_t pid;
    uint64_t cpu_ns;
    bool is_counted; /* among its program's processes */
};

struct busy_program {
    char name[PID_NAME_SIZE];
    pid_t pid; /* of its first process */
    size_t processes;
    uint64_t cpu_ns;
};

struct update {
    struct other_processes *others;
    struct process_tree *tree;
    pid_t self;
    const struct other_process *old;
    size_t old_index, old_count;
    double least_ns;
};

static struct busy_program *program_of(struct other_processes *others, pid_t pid)
{
    struct busy_program found = {.pid = pid};
    if (!pid_name_read(pid, found.name))
        return NULL;
    utf8_sanitize(found.name);
    for (size_t i = 0; i < others->program_count; i++)
        if (strcmp(others->programs[i].name, found.name) == 0)
            return &others->programs[i];
    if (others->program_count == MAX_PROGRAMS)
        return NULL;
    struct busy_program *program = PUSH(others->programs, others->program_count);
    *program = found;
    return program;
}

static void update_process(void *context, pid_t pid)
{
    struct update *update = context;
    struct other_processes *others = update->others;
    uint64_t cpu_ns;
    if (pid == update->self || process_tree_contains(update->tree, pid) ||
        !pid_cpu_time(pid, &cpu_ns))
        return;

    while (update->old_index < update->old_count && update->old[update->old_index].pid < pid)
        update->old_index++;
    struct other_process *process = PUSH(others->processes, others->process_count);
    if (update->old_index < update->old_count && update->old[update->old_index].pid == pid)
        *process = update->old[update->old_index];
    uint64_t gain_ns = rise(process->cpu_ns, cpu_ns);
    process->pid = pid;
    process->cpu_ns = cpu_ns;

    bool is_busy = others->first_ns && (double)gain_ns >= update->least_ns;
    struct busy_program *program = is_busy ? program_of(others, pid) : NULL;
    if (program) {
        program->cpu_ns += gain_ns;
        program->processes += !process->is_counted;
        process->is_counted = true;
    }
}

void other_processes_update(struct other_processes *others, struct process_tree *tree)
{
    int64_t now_ns = monotonic_ns();
    struct other_process *old = others->processes;
    struct update update = {
        .others = others,
        .tree = tree,
        .self = getpid(),
        .old = old,
        .old_count = others->process_count,
        .least_ns = LEAST_RECORDED_CPUS * (double)(now_ns - others->last_ns),
    };
    others->processes = NULL;
    others->process_count = 0;
    pid_for_each_process(update_process, &update);
    free(old);
    others->first_ns = others->first_ns ? others->first_ns : now_ns;
    others->last_ns = now_ns;
}

static int busiest_first(const void *a, const void *b)
{
    const struct busy_program *first = a, *second = b;
    return (first->cpu_ns < second->cpu_ns) - (first->cpu_ns > second->cpu_ns);
}

char *other_processes_describe(struct other_processes *others)
{
    if (others->program_count == 0)
        return NULL;
    qsort(others->programs, others->program_count, sizeof *others->programs, busiest_first);

    char *text = NULL;
    for (size_t i = 0; i < others->program_count && i < MOST_NAMED; i++) {
        const struct busy_program *program = &others->programs[i];
        double cpus = (double)program->cpu_ns / (double)(others->last_ns - others->first_ns);
        if (cpus < LEAST_NAMED_CPUS)
            break;
        char which[32];
        if (program->processes > 1)
            text_format(which, sizeof which, "%zu processes", program->processes);
        else
            text_format(which, sizeof which, "pid %d", program->pid);
        char *longer = text_new("%s%s%s (%s, %.1f)", text ? text : "", text ? ", " : "",
                                program->name, which, cpus);
        free(text);
        text = longer;
    }
    return text;
}

void other_processes_free(struct other_processes *others)
{
    free(others->processes);
    free(others->programs);
    *others = (struct other_processes){0};
}
