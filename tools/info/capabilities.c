#include "info/capabilities.h"

#include "base/array.h"
#include "base/text.h"
#include "board/board.h"
#include "sampler/sampler.h"

#include <string.h>

static const struct quantity {
    const char *name;
    const char *meters[2]; /* either will do */
    const char *method;    /* NULL to take the source's summary */
} quantities[] = {
    {"time, memory, I/O", {"system.busy_s"}, "of a command, process or cgroup, from the kernel"},
    {"stalls", {"system.cpu_stall_s"}, "for a CPU, memory or I/O, from /proc/pressure"},
    {"clock frequency", {"system.clock_mhz"}},
    {"core contention", {"system.core_contention_pct"}},
    {"cache contention", {"system.cache_contention_pct"}},
    {"memory latency", {"system.mem_latency_ns"}},
    {"memory traffic", {"system.mem_bytes", "system.mem_read_bytes"}},
    {"hardware counters", {"cmd.cycles"}},
    {"energy", {"system.energy_j", "system.platform_energy_j"}},
    {"temperature", {"system.temp_c"}},
    {"GPU energy", {GPU_TOTAL_ENERGY}},
};

static const struct source_context *source_named(const struct sampler *sampler, const char *name)
{
    const struct source_context *context;
    for (size_t i = 0; (context = sampler_source(sampler, i)); i++)
        if (strcmp(context->source->name, name) == 0)
            break;
    return context;
}

/* Summaries have the form "the quantity, by such means", and the row has named the quantity. */
static const char *method_of(const struct sampler *sampler, const struct prony_meter *meter)
{
    const struct source_context *context = source_named(sampler, meter->record.source);
    if (!context)
        return meter->record.source;
    const char *summary = context->source->summary, *means = strstr(summary, ", by ");
    means = means ? means : strstr(summary, ", from ");
    return means ? means + strlen(", ") : summary;
}

const char *remedy_for_source(const struct source_context *context)
{
    /* A hypervisor that hides the sensors from the kernel's drivers hides their registers too. */
    bool is_hidden = identity_is_guest(&context->machine->identity) &&
                     starts_with(context->source->name, "msr") && context->status == -ENOENT;
    return is_hidden || starts_with(context->remedy, "use a bare-metal instance")
               ? "use a bare-metal instance, or measure on the host"
               : context->remedy;
}

/* Keeps the remedy apart where it is one source's, so that rows can share it. */
static void explain(const struct sampler *sampler, const char *meter, struct capability *capability)
{
    sampler_explain(sampler, meter, capability->text, sizeof capability->text);
    const struct source_context *context;
    for (size_t i = 0; (context = sampler_source(sampler, i)); i++) {
        char failure[sizeof capability->text];
        explain_failure(context, failure, sizeof failure);
        if (context->status < 0 && strcmp(failure, capability->text) == 0) {
            text_copy(capability->text, sizeof capability->text, context->reason);
            capability->remedy = remedy_for_source(context);
            return;
        }
    }
}

static const struct prony_meter *find_meter(const struct sampler *sampler,
                                            const struct quantity *quantity)
{
    const struct prony_meter *meter = NULL;
    for (size_t i = 0; !meter && i < LENGTH(quantity->meters) && quantity->meters[i]; i++)
        meter = prony_board_find(sampler_board(sampler), quantity->meters[i]);
    return meter;
}

static bool has_energy_model(const struct sampler *sampler, struct capability *capability)
{
    *capability = (struct capability){"energy estimate", true,
                                      "by a power model, which 'prony model' can fit", ""};
    return prony_board_find(sampler_board(sampler), "system.wall_energy_estimate_j");
}

bool capability_at(const struct sampler *sampler, size_t index, struct capability *capability)
{
    if (index >= LENGTH(quantities))
        return index == LENGTH(quantities) && has_energy_model(sampler, capability);

    const struct quantity *quantity = &quantities[index];
    const struct prony_meter *meter = find_meter(sampler, quantity);
    *capability = (struct capability){quantity->name, meter != NULL, .remedy = ""};
    if (meter)
        text_copy(capability->text, sizeof capability->text,
                  quantity->method ? quantity->method : method_of(sampler, meter));
    else
        explain(sampler, quantity->meters[0], capability);
    return true;
}
