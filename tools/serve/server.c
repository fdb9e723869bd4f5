#include "serve/server.h"

#include "live/connect.h"
#include "output/notice.h"
#include "process/signals.h"
#include "serve/http.h"
#include "serve/live_charts.h"
#include "serve/prometheus.h"
#include "serve/service_metrics.h"
#include "util/alloc.h"

#include <malloc.h>
#include <stdlib.h>

/* Clients are not authenticated, and fast energy readings are a side channel (CVE-2020-8694).
 * Values change only on the server's own timer, so a client cannot choose where a window begins. */
#define MIN_WINDOW      SECOND
#define UPDATE_INTERVAL (250 * MILLISECOND)

/* Values cover a second, and waking up is most of a sample's cost. */
#define OWN_INTERVAL (250 * MILLISECOND)

#define MAX_WARM_UP (2 * SECOND)

enum { LARGE_BODY_BYTES = 128 << 10 };

enum { PAGE, DATA, STATUS, METRICS };

/* Each body but the status is kept until the values change. */
static struct route {
    const char *path, *type;
    char *body;
    size_t size;
    uint64_t version, body_id;
} routes[] = {
    [PAGE] = {"/", "text/html; charset=utf-8"},
    [DATA] = {"/" LIVE_DATA_URL, "application/json"},
    [STATUS] = {"/" LIVE_STATUS_URL, "application/json"},
    [METRICS] = {"/metrics", "text/plain; version=0.0.4; charset=utf-8"},
};

struct server {
    struct latest_values latest;
    struct prometheus_text metrics;
    struct service_metrics services;
    bool has_services;
    struct live_charts charts;
    struct signal_queue stops;
    struct http *http;
    uint64_t bodies_written;
};

static uint64_t current_version(const struct server *server)
{
    return server->latest.value_version + server->services.table.scan_count;
}

static void write_metrics(FILE *stream, struct server *server)
{
    prometheus_write(stream, &server->metrics, &server->latest);
    if (server->has_services)
        service_metrics_write(stream, &server->services);
}

static void write_body(struct server *server, struct route *route)
{
    free(route->body);
    route->body_id = ++server->bodies_written;
    FILE *stream = must(open_memstream(&route->body, &route->size));
    if (route == &routes[PAGE])
        charts_write_page(stream, &server->charts);
    else if (route == &routes[DATA])
        charts_write_data(stream, &server->charts);
    else if (route == &routes[STATUS])
        charts_write_status(stream, &server->latest);
    else
        write_metrics(stream, server);
    fclose(stream);
    route->version = current_version(server);
}

static struct http_reply respond(void *context, const char *path)
{
    struct server *server = context;
    for (struct route *route = routes; route < routes + LENGTH(routes); route++) {
        if (strcmp(path, route->path) != 0)
            continue;
        if (!route->body || route == &routes[STATUS] || route->version != current_version(server))
            write_body(server, route);
        return (struct http_reply){route->type, must(route->body), route->size, route->body_id};
    }
    return (struct http_reply){0};
}

static void print_urls(const union address *address)
{
    struct address_text where = format_address(address);
    printf("Serving http://%s/ and http://%s/metrics\n", where.text, where.text);
    fflush(stdout);
}

static void report_origin(enum values_origin origin)
{
    static const char *const messages[] = {
        [ORIGIN_OWN_SAMPLER] = "sampling in this process",
        [ORIGIN_DAEMON] = "reading the daemon's board",
        [ORIGIN_SILENT_DAEMON] = "the daemon has stopped; waiting for it to come back",
    };
    notice("%s", messages[origin]);
}

static int serve_loop(struct server *server, const union address *address)
{
    struct latest_values *latest = &server->latest;
    int64_t start_ns = monotonic_ns();
    bool warm = false;
    report_origin(latest->origin);
    warn_of_unmatched_globs(&latest->connection, latest->request.sources.globs);
    for (;;) {
        charts_update(&server->charts, latest);
        if (server->has_services)
            service_metrics_update(&server->services, latest);
        if (!warm &&
            (warm = latest_values_are_ready(latest) || monotonic_ns() - start_ns > MAX_WARM_UP))
            print_urls(address);
        int64_t due_ns = monotonic_ns() + UPDATE_INTERVAL;
        if (warm)
            http_serve(server->http, due_ns, server->stops.fd);
        if (signal_queue_wait(&server->stops, due_ns))
            return 0;

        enum values_origin before = latest->origin;
        int status = latest_values_update(latest);
        if (status < 0)
            return status;
        if (latest->origin != before)
            report_origin(latest->origin);
    }
}

/* The user's globs, with the meters that the attribution table reads in place of SERVICES_GLOB. */
static const char **meter_globs(const char *const *given, bool *has_services)
{
    static const char *const needed[] = {ATTRIBUTION_GLOBS};
    const char **globs = NULL;
    size_t count = 0;
    *has_services = !*given;
    for (; *given; given++) {
        bool is_services = strcmp(*given, SERVICES_GLOB) == 0;
        for (size_t i = 0; is_services && i < LENGTH(needed); i++)
            *PUSH(globs, count) = needed[i];
        if (!is_services)
            *PUSH(globs, count) = *given;
        *has_services |= is_services || strcmp(*given, "*") == 0;
    }
    *PUSH(globs, count) = NULL;
    return globs;
}

static int connect_and_serve(struct server *server, const union address *address,
                             const struct source_options *sources, size_t max_cgroups)
{
    struct connection_options request = {.default_interval_ns = OWN_INTERVAL, .sources = *sources};
    const char **globs = meter_globs(sources->globs, &server->has_services);
    request.sources.globs = globs;
    int status = latest_values_open(&server->latest, &request, MIN_WINDOW);
    if (status == 0) {
        if (service_metrics_open(&server->services, max_cgroups) < 0 && server->has_services)
            notice("no services are exported: %s", error_text());
        status = serve_loop(server, address);
        service_metrics_close(&server->services);
        latest_values_close(&server->latest);
    }
    free(globs);
    return status;
}

int serve(union address address, const struct source_options *sources, size_t max_cgroups)
{
    struct server server = {0};
    int listener = listen_on(&address);
    int status = listener < 0 ? listener : http_open(listener, respond, &server, &server.http);
    if (status < 0)
        return status;

    /* glibc would raise this to the size of the first body freed, and later ones would then
     * fragment the heap. */
    mallopt(M_MMAP_THRESHOLD, LARGE_BODY_BYTES);
    signal(SIGPIPE, SIG_IGN); /* whoever read the address may be gone */
    if ((status = signal_queue_open(&server.stops, stop_signals())) == 0) {
        status = connect_and_serve(&server, &address, sources, max_cgroups);
        signal_queue_close(&server.stops);
    }
    charts_free(&server.charts);
    prometheus_free(&server.metrics);
    http_close(server.http);
    return status;
}
