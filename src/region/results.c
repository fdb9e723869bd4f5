#include "region/results.h"

#include "base/clock.h"
#include "base/text.h"
#include "board/naming.h"
#include "region/lifetime.h"

#include <string.h>

/* A region is marked as shared once this much of its time was. */
#define SHARED_SHARE 0.02

/* Its energy is unknown once this much of its time has had no reading. */
#define UNMETERED_SHARE 0.05

struct writer {
    struct books books;
    int64_t now_ns;
    json_t *rows;
    bool failed;
    char path[DEEPEST * (LONGEST_NAME + 1)];
};

/* Names reach terminals, and JSON has to be UTF-8. */
static json_t *inert_string(const char *text)
{
    char inert[sizeof ledger.first_mistake]; /* which is longer than a name */
    json_t *valid = json_string(text);
    size_t length = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool is_c1 = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        bool is_plain = *at >= ' ' && *at != 0x7f && !is_c1 && (valid || *at < 0x80);
        inert[length++] = (char)(is_plain ? *at : '?');
        at += is_c1;
    }
    json_decref(valid);
    return json_stringn(inert, length);
}

static void add_reading(struct writer *writer, json_t *meters, const char *name, double value,
                        const struct meter_record *origin)
{
    if (!isfinite(value))
        return;
    json_t *reading = json_pack("{s:f, s:s, s:s, s:s}", "value", value, "unit", unit_of_name(name),
                                "source", origin->source, "quality", quality_name(origin->quality));
    if (origin->high > 0) {
        writer->failed |= json_object_set_new(reading, "low", json_real(value * origin->low)) < 0;
        writer->failed |= json_object_set_new(reading, "high", json_real(value * origin->high)) < 0;
    }
    writer->failed |= json_object_set_new(meters, name, reading) < 0;
}

static void add_credit(struct writer *writer, json_t *meters, const struct meter_record *origin,
                       enum channel channel, struct credit credit)
{
    bool is_estimate = origin->quality == PRONY_ESTIMATED;
    if (channel != ENERGY) {
        add_reading(writer, meters, meter_quantity(origin->name),
                    channel == HEAT ? credit.amount : credit.amount / (double)credit.time_ns,
                    origin);
        return;
    }
    add_reading(writer, meters, is_estimate ? "wall_energy_estimate_j" : "energy_j", credit.amount,
                origin);
    add_reading(writer, meters, is_estimate ? "wall_power_estimate_w" : "power_w",
                credit.amount / seconds_of(credit.time_ns), origin);
}

static bool misses_energy(const struct writer *writer, const struct region *region, int64_t time_ns)
{
    bool is_lost = monitor_lost_energy(writer->books.monitor);
    if (region == &ledger.whole)
        return is_lost;
    int64_t missing_ns = region->unmetered_ns;
    for (const struct stay *stay = region->stays; is_lost && stay; stay = stay->next_in_region)
        missing_ns += stopwatch_ns(stay, writer->now_ns) - stay->credited_ns[ENERGY];
    return (double)missing_ns > UNMETERED_SHARE * (double)time_ns;
}

static json_t *meters_of(struct writer *writer, const struct region *region, int64_t time_ns)
{
    const struct monitor *monitor = writer->books.monitor;
    json_t *meters = json_object();
    add_reading(writer, meters, "time_s", seconds_of(time_ns),
                &(struct meter_record){.source = "clock"});
    for (enum channel channel = 0; monitor && channel < CHANNELS; channel++)
        if (monitor->meters[channel] && region->credits[channel].time_ns > 0 &&
            (channel != ENERGY || !misses_energy(writer, region, time_ns)))
            add_credit(writer, meters, &monitor->meters[channel]->record, channel,
                       region->credits[channel]);

    for (size_t i = 0; region->stays && i < writer->books.events->count; i++) {
        uint64_t count = 0;
        for (const struct stay *stay = region->stays; stay; stay = stay->next_in_region)
            count += stay->counts[i];
        if (writer->books.counted[i])
            add_reading(writer, meters, writer->books.events->events[i].name, (double)count,
                        &(struct meter_record){.source = "perf"});
    }
    return meters;
}

static bool is_brief(const struct monitor *monitor, int64_t time_ns, uint64_t calls)
{
    return monitor && time_ns / (int64_t)calls < energy_trail_resolution_ns(&monitor->energy);
}

static void add_rows(struct writer *writer, const struct region *region, int depth)
{
    uint64_t calls = 0;
    int64_t time_ns = 0;
    for (const struct stay *stay = region->stays; stay; stay = stay->next_in_region) {
        int64_t ns = stopwatch_ns(stay, writer->now_ns);
        calls += stay->calls;
        time_ns += ns > 0 ? ns : 0;
    }
    if (calls == 0) /* it was the parent process's */
        return;

    json_t *name = inert_string(region->name);
    size_t start = strlen(writer->path);
    text_format(writer->path + start, sizeof writer->path - start, "%s%s", depth ? "/" : "",
                name ? json_string_value(name) : "");
    bool shared =
        (double)region->shared_ns > SHARED_SHARE * (double)region->credits[ENERGY].time_ns;
    json_t *row = json_pack("{s:s, s:o, s:i, s:I, s:b, s:b, s:o}", "path", writer->path, "name",
                            name, "depth", depth, "calls", (json_int_t)calls, "brief",
                            is_brief(writer->books.monitor, time_ns, calls), "shared", shared,
                            "meters", meters_of(writer, region, time_ns));
    writer->failed |= json_array_append_new(writer->rows, row) < 0;
    for (const struct region *child = region->first_child; child; child = child->next_sibling)
        add_rows(writer, child, depth + 1);
    writer->path[start] = '\0';
}

static json_t *total_of(struct writer *writer)
{
    const struct monitor *monitor = writer->books.monitor;
    int64_t time_ns = 0;
    if (monitor)
        time_ns = monitor->watched_ns + (monitor->running ? writer->now_ns - monitor->start_ns : 0);
    return json_pack("{s:o}", "meters", meters_of(writer, &ledger.whole, time_ns));
}

json_t *results_now(void)
{
    struct writer writer = {.books = books_open(), .rows = json_array()};
    writer.now_ns = monotonic_ns();
    for (const struct region *region = ledger.whole.first_child; region;
         region = region->next_sibling)
        add_rows(&writer, region, 0);
    json_t *results =
        json_pack("{s:o, s:o, s:I, s:o}", "regions", writer.rows, "total", total_of(&writer),
                  "mistakes", (json_int_t)ledger.mistakes, "first_mistake",
                  ledger.mistakes ? inert_string(ledger.first_mistake) : json_null());
    books_close();
    if (!writer.failed)
        return results;
    json_decref(results);
    return NULL;
}

bool results_are_empty(const json_t *results)
{
    return json_array_size(json_object_get(results, "regions")) == 0 &&
           json_integer_value(json_object_get(results, "mistakes")) == 0;
}

json_t *results_row(const json_t *results, const char *path)
{
    size_t index;
    json_t *row;
    if (!path)
        return json_object_get(results, "total");
    json_array_foreach (json_object_get(results, "regions"), index, row)
        if (strcmp(json_string_value(json_object_get(row, "path")), path) == 0)
            return row;
    return NULL;
}

double row_value(const json_t *row, const char *meter)
{
    const json_t *reading = json_object_get(json_object_get(row, "meters"), meter);
    const json_t *value = strcmp(meter, "calls") == 0 ? json_object_get(row, "calls")
                                                      : json_object_get(reading, "value");
    return json_is_number(value) ? json_number_value(value) : NAN;
}
