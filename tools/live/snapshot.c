#include "live/snapshot.h"

#include "base/text.h"
#include "board/span.h"
#include "output/format.h"
#include "output/notice.h"
#include "util/alloc.h"

#include <fnmatch.h>
#include <stdlib.h>

/* What every ring is sure to hold. */
#define LONGEST_LOOK_BACK (2 * SECOND)

static void follow_span(struct span *span, int64_t span_ns)
{
    for (int64_t now_ns = monotonic_ns(), end_ns = now_ns + span_ns; span->count && now_ns < end_ns;
         span_drain(span))
        sleep_until(now_ns = end_ns - now_ns > SECOND ? now_ns + SECOND : end_ns);
}

static void look_ahead(struct span *span, const struct prony_board *board, int64_t span_ns)
{
    struct prony_reading past;
    if (span_open(span, board) < 0)
        out_of_memory();
    for (size_t i = 0; i < span->ring_count; i++)
        while (prony_cursor_next(span->rings[i].cursor, &past) > 0)
            continue;
    follow_span(span, span_ns);
}

static void add_shared(const struct prony_board *board, bool apps_only, const char *const *globs,
                       int64_t span_ns, struct figures *figures)
{
    struct span ahead = {0};
    if (!apps_only && span_ns > LONGEST_LOOK_BACK)
        look_ahead(&ahead, board, span_ns);

    const struct prony_meter *meter;
    for (size_t i = 0; board && (meter = prony_board_meter(board, i)); i++) {
        const struct meter_record *record = &meter->record;
        struct prony_reading reading;
        if ((apps_only && record->scope != SCOPE_APP) || !matches_globs(globs, record->name))
            continue;
        if (record->kind == PRONY_COUNTER || record->scope == SCOPE_APP) {
            prony_meter_read(meter, &reading);
        } else {
            const struct span_meter *entry = span_find(&ahead, record->name);
            prony_meter_average(meter, span_ns, &reading);
            if (entry && !isnan(span_value(entry))) /* else the ring is slower than the span */
                reading.value = span_value(entry);
        }
        if (!(reading.flags & PRONY_STALE))
            figures_add(figures, record, reading.value);
    }
    span_close(&ahead);
}

static void add_own(struct sampler *sampler, const char *const *globs, int64_t span_ns,
                    struct figures *figures)
{
    struct span span;
    if (span_open(&span, sampler_board(sampler)) < 0)
        out_of_memory();
    follow_span(&span, span_ns);
    sampler_stop(sampler);
    span_drain(&span);

    for (const struct span_meter *entry = span.meters; entry < span.meters + span.count; entry++)
        if (matches_globs(globs, entry->meter->record.name))
            figures_add(figures, &entry->meter->record, span_value(entry));
    span_close(&span);
}

void take_snapshot(struct watch *watch, const char *const *globs, int64_t span_ns,
                   struct figures *figures)
{
    if (watch->sampler)
        add_own(watch->sampler, globs, span_ns, figures);
    add_shared(watch->sampler ? watch->apps : watch->board, watch->sampler != NULL, globs, span_ns,
               figures);
    figures_sort(figures);
}

static const struct prony_meter *first_match(const struct prony_board *board, const char *glob)
{
    const struct prony_meter *meter = NULL;
    for (size_t i = 0; board && (meter = prony_board_meter(board, i)); i++)
        if (fnmatch(glob, meter->record.name, 0) == 0)
            break;
    return meter;
}

char *explain_no_match(const struct watch *watch, const char *glob)
{
    const struct prony_meter *shared =
        first_match(watch->sampler ? watch->apps : watch->board, glob);
    const struct prony_meter *own = watch->sampler ? first_match(watch->board, glob) : NULL;
    struct prony_reading reading;
    if (shared && !own) {
        prony_meter_read(shared, &reading);
        return text_new("%s is %s", shared->record.name,
                        reading.flags & PRONY_STALE ? "stale: its writer has stopped"
                                                    : "on the board, but has no value now");
    }
    if (!watch->sampler)
        return text_new("%s: the daemon publishes no such meter to you ('prony info' says why)",
                        glob);

    char reason[2 * ERROR_TEXT_SIZE];
    const char *name = own ? own->record.name : glob;
    sampler_explain(watch->sampler, name, reason, sizeof reason);
    return text_new("%s: %s", name, reason);
}

void warn_of_idle_globs(const struct watch *watch, const char *const *globs)
{
    for (; globs && *globs; globs++) {
        if (starts_with(*globs, "app.") || watch_has_match(watch, *globs))
            continue;
        char *reason = explain_no_match(watch, *globs);
        notice("%s", reason);
        free(reason);
    }
}
