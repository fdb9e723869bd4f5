#include "serve/live_charts.h"

#include "serve/live_page.h"
#include "util/alloc.h"

#include <stdlib.h>

struct chart_line {
    int64_t time_ns;        /* of its last point */
    uint64_t generation;    /* of that point's writer; 0 once the line has ended */
    uint64_t value_version; /* when it last had a value */
};

static void find_columns(struct live_charts *charts, const struct latest_values *latest)
{
    free(charts->columns);
    charts->columns = must(calloc(latest->count + 1, sizeof *charts->columns));
    for (size_t i = 0; i < latest->count; i++) {
        int column = charts->columns[i] = live_column(charts->live, &latest->meters[i].record);
        while ((int)charts->line_count <= column)
            PUSH(charts->lines, charts->line_count);
    }
    charts->list_version = latest->list_version;
}

static void end_line(struct live_charts *charts, int column)
{
    struct chart_line *line = &charts->lines[column];
    if (line->generation)
        live_put(charts->live, column, ++line->time_ns, NAN);
    line->generation = 0;
}

static void extend_line(struct live_charts *charts, int column, const struct latest_value *meter)
{
    struct chart_line *line = &charts->lines[column];
    const struct window *window = meter->window;
    line->value_version = charts->value_version;
    if (line->generation != window->generation)
        end_line(charts, column);

    /* A meter that is not periodic still has its last value now. */
    bool is_periodic = window->meter->period_ns > 0;
    int64_t time_ns = is_periodic ? window->edge_ns : monotonic_ns();
    if (time_ns - line->time_ns <= (is_periodic ? 0 : SECOND))
        return;
    live_put(charts->live, column, time_ns, meter->value);
    line->time_ns = time_ns;
    line->generation = window->generation;
}

void charts_update(struct live_charts *charts, const struct latest_values *latest)
{
    if (!charts->live)
        charts->live = live_open(latest->machine);
    if (charts->list_version != latest->list_version)
        find_columns(charts, latest);
    if (charts->value_version == latest->value_version)
        return;

    charts->value_version = latest->value_version;
    for (size_t i = 0; i < latest->count; i++)
        if (charts->columns[i] >= 0 && !isnan(latest->meters[i].value))
            extend_line(charts, charts->columns[i], &latest->meters[i]);
    for (size_t i = 0; i < charts->line_count; i++)
        if (charts->lines[i].value_version != charts->value_version)
            end_line(charts, (int)i);
}

/* Each response is cached until the values change. */
static struct http_reply reply_from(struct live_charts *charts, struct cached_text *cache,
                                    const char *type)
{
    if (!cache->text || cache->value_version != charts->value_version) {
        free(cache->text);
        FILE *stream = must(open_memstream(&cache->text, &cache->size));
        if (cache == &charts->data)
            live_write_data(charts->live, stream);
        else if (live_write_page(charts->live, stream) < 0)
            fprintf(stream, "<p>No charts: %s. See <a href=metrics>metrics</a>.\n", error_text());
        fclose(stream);
        cache->value_version = charts->value_version;
    }
    return (struct http_reply){type, must(cache->text), cache->size};
}

struct http_reply charts_reply(struct live_charts *charts, const char *path)
{
    if (strcmp(path, "/") == 0)
        return reply_from(charts, &charts->page, "text/html; charset=utf-8");
    if (strcmp(path, "/" LIVE_DATA_URL) == 0)
        return reply_from(charts, &charts->data, "application/json");
    return (struct http_reply){0};
}

void charts_free(struct live_charts *charts)
{
    if (charts->live)
        live_close(charts->live);
    free(charts->columns);
    free(charts->lines);
    free(charts->page.text);
    free(charts->data.text);
}
