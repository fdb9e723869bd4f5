#include "profile/stack_recorder.h"

#include "base/clock.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "util/alloc.h"

#include <stdlib.h>

/* An unknown address may be in a module that was loaded since. Reading takes tens of milliseconds.
 */
#define KERNEL_REREAD_PERIOD (30 * SECOND)

void stack_recorder_open(struct stack_recorder *self, bool splits_threads, bool symbols_only)
{
    *self = (struct stack_recorder){
        .processes = {.objects = {&self->calls, symbols_only}, .jit = &self->jit},
        .splits_threads = splits_threads,
    };
    self->thread_placeholder = call_tree_placeholder(&self->calls, "thread");
    jit_code_open(&self->jit, &self->calls);
    openmp_open(&self->openmp, &self->processes);
}

void stack_recorder_close(struct stack_recorder *self)
{
    openmp_close(&self->openmp);
    process_table_free(&self->processes);
    jit_code_close(&self->jit);
    kernel_symbols_free(&self->kernel);
    hash_index_free(&self->by_kernel_address);
    call_tree_free(&self->calls);
    free(self->threads);
}

/* Recording ----------------------------------------------------------------------------------- */

static struct kernel_symbol find_kernel_symbol(struct stack_recorder *self, uint64_t address)
{
    struct kernel_symbol symbol = kernel_symbols_find(&self->kernel, address);
    if (symbol.name ||
        (self->kernel_read_ns && monotonic_ns() - self->kernel_read_ns < KERNEL_REREAD_PERIOD))
        return symbol;
    self->kernel_read_ns = monotonic_ns();
    FILE *listing = fopen("/proc/kallsyms", "re");
    if (listing) {
        char buffer[16 << 10]; /* stdio would read a file of /proc 1 KiB at a time */
        setvbuf(listing, buffer, _IOFBF, sizeof buffer);
        kernel_symbols_read(&self->kernel, listing);
        fclose(listing);
    }
    return kernel_symbols_find(&self->kernel, address);
}

/* Returns NONE if the address has no name. */
static uint32_t kernel_location(struct stack_recorder *self, uint64_t address)
{
    uint32_t *location = hash_index_at(&self->by_kernel_address, address, 0);
    struct kernel_symbol symbol;
    if (*location == NONE && (symbol = find_kernel_symbol(self, address)).name) {
        char *name = demangle_symbol(symbol.name);
        uint32_t function = call_tree_function(&self->calls, name, symbol.object, NULL);
        *location = call_tree_location(&self->calls, function, 0, NONE);
        free(name);
    }
    return *location;
}

static uint32_t enter_kernel(struct stack_recorder *self, uint32_t node,
                             const struct perf_record *record)
{
    struct call_tree *calls = &self->calls;
    node = call_tree_child(calls, node, call_tree_label(calls, KERNEL_LABEL));
    for (size_t i = record->sample.kernel_depth; i-- > 0;) {
        /* A return address may already belong to the next function. */
        uint32_t location = kernel_location(self, sample_kernel_address(record, i) - (i > 0));
        if (location == NONE && self->kernel.by_address.count > 0)
            location = call_tree_label(calls, "[unknown kernel code]");
        if (location != NONE)
            node = call_tree_child(calls, node, location);
    }
    return node;
}

static void count_for_thread(struct stack_recorder *self, struct profiled_thread *thread)
{
    if (thread->tally == NONE) {
        thread->tally = (uint32_t)self->thread_count;
        struct thread_tally *added = PUSH(self->threads, self->thread_count);
        *added = (struct thread_tally){thread->process->pid, thread->tid};
        uint32_t process = self->calls.locations[thread->process->name].function;
        text_copy(added->process, sizeof added->process, self->calls.functions[process].name);
    }
    struct thread_tally *tally = &self->threads[thread->tally];
    text_copy(tally->name, sizeof tally->name, thread->name);
    tally->samples++;
}

uint32_t stack_recorder_add_sample(struct stack_recorder *self, const struct perf_record *record)
{
    struct call_tree *calls = &self->calls;
    struct profiled_thread *thread = process_table_get(&self->processes, record->pid, record->tid);
    count_for_thread(self, thread);

    struct backtrace trace;
    unwind_sample(&self->processes, thread->process, record, &trace);
    self->truncated += trace.end == UNWIND_TRUNCATED;
    uint32_t node = call_tree_child(calls, NONE, thread->process->name);
    if (trace.end != UNWIND_END)
        node = call_tree_child(calls, node, call_tree_label(calls, "[incomplete]"));

    bool is_waiting;
    node = openmp_enter(&self->openmp, thread, node, &trace, &is_waiting);
    if (record->sample.in_kernel && !is_waiting)
        node = enter_kernel(self, node, record);
    if (!self->splits_threads)
        return node;
    return call_tree_child(
        calls, node, call_tree_location(calls, self->thread_placeholder, thread->tally, NONE));
}

/* Exporting ----------------------------------------------------------------------------------- */

static uint32_t export_location(struct stack_export *export, uint32_t number)
{
    uint32_t copy = *hash_index_at(&export->locations, number, 0);
    if (copy != NONE)
        return copy;
    struct stack_recorder *from = export->from;
    bool is_placeholder = from->calls.locations[number].function == from->jit.placeholder;
    uint32_t resolved = is_placeholder ? jit_code_resolve(&from->jit, number) : number;
    struct source_location location = from->calls.locations[resolved];
    const struct function *function = &from->calls.functions[location.function];
    location.function =
        call_tree_function(export->into, function->name, function->object, function->file);
    if (location.inlined_into != NONE)
        location.inlined_into = export_location(export, location.inlined_into);
    return *hash_index_at(&export->locations, number, 0) = call_tree_location(
               export->into, location.function, location.line, location.inlined_into);
}

static uint32_t thread_label(const struct stack_export *export, uint32_t thread)
{
    char label[2 * PID_NAME_SIZE];
    const struct thread_tally *tally = &export->from->threads[thread];
    text_format(label, sizeof label, "%s (thread %d)", tally->name, tally->tid);
    return call_tree_label(export->into, label);
}

/* The thread, if not NONE, gets a frame under the process's. */
static uint32_t export_node(struct stack_export *export, uint32_t number, uint32_t thread)
{
    uint32_t copy = *hash_index_at(&export->nodes, number, thread);
    if (copy != NONE)
        return copy;
    struct stack_recorder *from = export->from;
    struct call_node node = from->calls.nodes[number];
    struct source_location location = from->calls.locations[node.location];
    if (location.function == from->thread_placeholder)
        return export_node(export, node.parent, location.line);

    copy = node.parent == NONE ? NONE : export_node(export, node.parent, thread);
    if (location.function == from->openmp.placeholder) {
        /* Stored first, so that nested regions cannot lead back here for ever. */
        *hash_index_at(&export->nodes, number, thread) = copy;
        uint32_t caller = openmp_resolve(&from->openmp, node.location);
        copy = caller == NONE ? copy : export_node(export, caller, thread);
    } else {
        copy = call_tree_child(export->into, copy, export_location(export, node.location));
    }
    if (node.parent == NONE && thread != NONE)
        copy = call_tree_child(export->into, copy, thread_label(export, thread));
    return *hash_index_at(&export->nodes, number, thread) = copy;
}

uint32_t stack_recorder_export(struct stack_export *export, uint32_t node)
{
    return export_node(export, node, NONE);
}

void stack_export_free(struct stack_export *export)
{
    hash_index_free(&export->nodes);
    hash_index_free(&export->locations);
}
