#include "serve/server.h"

#include "live/snapshot.h"
#include "output/notice.h"
#include "process/vigil.h"
#include "serve/charts.h"
#include "serve/metrics.h"

#include <stdio.h>

/* Anyone may ask, and fast energy readings are a side channel (CVE-2020-8694). Values change on
 * our own ticks alone, so a client cannot even choose where a second begins. */
#define GRAIN SECOND
#define TICK  (250 * MILLISECOND)

/* Values are of a second, and waking is most of a sample's cost. */
#define OWN_INTERVAL (250 * MILLISECOND)

#define LONGEST_WARM_UP (2 * SECOND)

struct server {
    struct latest_values latest;
    struct metrics metrics;
    struct charts charts;
    struct vigil vigil;
    struct http *http;
};

static struct reply respond(void *context, const char *path)
{
    struct server *server = context;
    if (strcmp(path, "/metrics") == 0)
        return metrics_reply(&server->metrics, &server->latest);
    return charts_reply(&server->charts, path);
}

static void announce(const union address *address)
{
    struct address_text where = format_address(address);
    printf("Serving http://%s/ and http://%s/metrics\n", where.text, where.text);
    fflush(stdout);
}

static void tell_origin(enum values_origin origin)
{
    static const char *const news[] = {
        [ORIGIN_OWN_SAMPLER] = "sampling in this process",
        [ORIGIN_DAEMON] = "reading the daemon's board",
        [ORIGIN_SILENT_DAEMON] = "the daemon has stopped; waiting for it to come back",
    };
    notice("%s", news[origin]);
}

static int keep_serving(struct server *server, const union address *address)
{
    struct latest_values *latest = &server->latest;
    int64_t start_ns = monotonic_ns();
    bool warm = false;
    tell_origin(latest->origin);
    warn_of_idle_globs(&latest->watch, latest->request.sources.globs);
    for (;;) {
        charts_update(&server->charts, latest);
        if (!warm &&
            (warm = latest_values_are_ready(latest) || monotonic_ns() - start_ns > LONGEST_WARM_UP))
            announce(address);
        int64_t due_ns = monotonic_ns() + TICK;
        if (warm)
            http_serve(server->http, due_ns, server->vigil.signal_fd);
        if (vigil_wait(&server->vigil, due_ns))
            return 0;

        enum values_origin before = latest->origin;
        int status = latest_values_update(latest);
        if (status < 0)
            return status;
        if (latest->origin != before)
            tell_origin(latest->origin);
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
    if ((status = vigil_open(&server.vigil, 0)) == 0) {
        struct watch_request request = {.own_interval_ns = OWN_INTERVAL, .sources = *sources};
        status = latest_values_open(&server.latest, &request, GRAIN);
        if (status == 0) {
            status = keep_serving(&server, &address);
            latest_values_close(&server.latest);
        }
        vigil_close(&server.vigil);
    }
    charts_free(&server.charts);
    metrics_free(&server.metrics);
    http_close(server.http);
    return status;
}
