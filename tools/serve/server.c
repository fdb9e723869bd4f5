#include "serve/server.h"

#include "live/connect.h"
#include "output/notice.h"
#include "process/signals.h"
#include "serve/http.h"
#include "serve/live_charts.h"
#include "serve/prometheus.h"
#include "util/alloc.h"

#include <stdlib.h>

/* Clients are not authenticated, and fast energy readings are a side channel (CVE-2020-8694).
 * Values change only on the server's own timer, so a client cannot choose where a window begins. */
#define MIN_WINDOW      SECOND
#define UPDATE_INTERVAL (250 * MILLISECOND)

/* Values cover a second, and waking up is most of a sample's cost. */
#define OWN_INTERVAL (250 * MILLISECOND)

#define MAX_WARM_UP (2 * SECOND)

enum { PAGE, DATA, METRICS };

/* Each body is kept until the values change. */
static struct route {
    const char *path, *type;
    char *body;
    size_t size;
    uint64_t value_version;
} routes[] = {
    [PAGE] = {"/", "text/html; charset=utf-8"},
    [DATA] = {"/" LIVE_DATA_URL, "application/json"},
    [METRICS] = {"/metrics", "text/plain; version=0.0.4; charset=utf-8"},
};

struct server {
    struct latest_values latest;
    struct prometheus_text metrics;
    struct live_charts charts;
    struct signal_queue stops;
    struct http *http;
};

static void write_body(struct server *server, struct route *route)
{
    free(route->body);
    FILE *stream = must(open_memstream(&route->body, &route->size));
    if (route == &routes[PAGE])
        charts_write_page(stream, &server->charts);
    else if (route == &routes[DATA])
        charts_write_data(stream, &server->charts);
    else
        prometheus_write(stream, &server->metrics, &server->latest);
    fclose(stream);
    route->value_version = server->latest.value_version;
}

static struct http_reply respond(void *context, const char *path)
{
    struct server *server = context;
    for (struct route *route = routes; route < routes + LENGTH(routes); route++) {
        if (strcmp(path, route->path) != 0)
            continue;
        if (!route->body || route->value_version != server->latest.value_version)
            write_body(server, route);
        return (struct http_reply){route->type, must(route->body), route->size};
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

int serve(union address address, const struct source_options *sources)
{
    struct server server = {0};
    int listener = listen_on(&address);
    int status = listener < 0 ? listener : http_open(listener, respond, &server, &server.http);
    if (status < 0)
        return status;

    signal(SIGPIPE, SIG_IGN); /* whoever read the address may be gone */
    if ((status = signal_queue_open(&server.stops, stop_signals())) == 0) {
        struct connection_options request = {.default_interval_ns = OWN_INTERVAL,
                                             .sources = *sources};
        status = latest_values_open(&server.latest, &request, MIN_WINDOW);
        if (status == 0) {
            status = serve_loop(&server, &address);
            latest_values_close(&server.latest);
        }
        signal_queue_close(&server.stops);
    }
    charts_free(&server.charts);
    prometheus_free(&server.metrics);
    http_close(server.http);
    return status;
}
