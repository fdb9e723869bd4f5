#include "serve/http.h"

#ifdef HAVE_MICROHTTPD

#include "base/clock.h"
#include "base/shared_library.h"
#include "util/alloc.h"

#include <microhttpd.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The library keeps a request's headers in a client's memory, and a second copy of its cookies. */
enum { MAX_CLIENTS = 128, MAX_HEADER_BYTES = 16 << 10, BYTES_PER_CLIENT = 4 * MAX_HEADER_BYTES };

/* For a request and its reply. The library's own timeout would let a trickle of bytes renew it. */
#define REQUEST_TIMEOUT (10 * SECOND)

/* clang-format off */
#define FUNCTIONS(X)                                                                               \
    X(start_daemon) X(stop_daemon) X(run) X(get_timeout) X(get_daemon_info)                        \
    X(get_connection_info) X(create_response_from_buffer) X(add_response_header)                   \
    X(queue_response) X(destroy_response)
/* clang-format on */

#define POINTER(name) __typeof__(MHD_##name) *(name);
#define SYMBOL(name)  {"MHD_" #name, &mhd.name},

static struct {
    FUNCTIONS(POINTER)
} mhd;

struct http_client {
    int fd;
    int64_t deadline_ns; /* 0 for a free slot */
};

struct http {
    struct MHD_Daemon *daemon;
    http_responder *responder;
    void *context;
    struct http_client clients[MAX_CLIENTS];

    /* Clients share the latest response, so that slow ones do not each hold a copy of a long one.
     */
    uint64_t body_id;
    struct MHD_Response *response;
};

static void on_connection(void *context, struct MHD_Connection *connection, void **own,
                          enum MHD_ConnectionNotificationCode event)
{
    struct http *http = context;
    struct http_client *client = *own;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED && client)
        client->deadline_ns = 0;
    for (size_t i = 0; event == MHD_CONNECTION_NOTIFY_STARTED && i < MAX_CLIENTS; i++) {
        if (http->clients[i].deadline_ns == 0) {
            int fd =
                mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
            http->clients[i] = (struct http_client){fd, monotonic_ns() + REQUEST_TIMEOUT};
            *own = &http->clients[i];
            return;
        }
    }
}

static struct MHD_Response *new_response(struct http_reply reply)
{
    struct MHD_Response *response = must(
        mhd.create_response_from_buffer(reply.size, (void *)reply.body, MHD_RESPMEM_MUST_COPY));
    mhd.add_response_header(response, "Content-Type", reply.type);
    mhd.add_response_header(response, "Cache-Control", "no-store");
    mhd.add_response_header(response, "X-Content-Type-Options", "nosniff");
    return response;
}

static enum MHD_Result send_reply(struct http *http, struct MHD_Connection *connection,
                                  struct http_reply reply)
{
    if (reply.body_id != http->body_id) {
        mhd.destroy_response(http->response);
        http->response = new_response(reply);
        http->body_id = reply.body_id;
    }
    return mhd.queue_response(connection, MHD_HTTP_OK, http->response);
}

static enum MHD_Result send_error(struct MHD_Connection *connection, unsigned status,
                                  const char *text)
{
    struct MHD_Response *response =
        new_response((struct http_reply){"text/plain", text, strlen(text)});
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        mhd.add_response_header(response, "Allow", "GET, HEAD");
    enum MHD_Result result = mhd.queue_response(connection, status, response);
    mhd.destroy_response(response);
    return result;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *upload, size_t *upload_size, void **begun)
{
    (void)version, (void)upload;
    struct http *http = context;
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return send_error(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
                          "Only GET and HEAD are allowed.\n");
    if (mhd.get_connection_info(connection, MHD_CONNECTION_INFO_REQUEST_HEADER_SIZE)->header_size >
        MAX_HEADER_BYTES)
        return send_error(connection,
                          strlen(path) > MAX_HEADER_BYTES / 2
                              ? MHD_HTTP_URI_TOO_LONG
                              : MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE,
                          "A request may have at most 16 KiB of headers.\n");
    /* A reply to the first call, before any body has been read, would end the connection. */
    if (!*begun || *upload_size > 0) {
        *begun = http;
        *upload_size = 0;
        return MHD_YES;
    }

    struct http_client *client =
        mhd.get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (client)
        client->deadline_ns = monotonic_ns() + REQUEST_TIMEOUT;
    struct http_reply reply = http->responder(http->context, path);
    return reply.type
               ? send_reply(http, connection, reply)
               : send_error(connection, MHD_HTTP_NOT_FOUND, "Not found. Try / or /metrics.\n");
}

int http_open(int listener, http_responder *responder, void *context, struct http **result)
{
    const struct library_symbol symbols[] = {FUNCTIONS(SYMBOL)};
    int status =
        shared_library_load("libmicrohttpd.so.12", "libmicrohttpd12", symbols, LENGTH(symbols));
    if (status < 0) {
        close(listener);
        return status;
    }

    struct http *http = must(malloc(sizeof *http));
    *http = (struct http){.responder = responder, .context = context};
    http->daemon =
        mhd.start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, http, MHD_OPTION_LISTEN_SOCKET,
                         listener, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MAX_CLIENTS,
                         MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)BYTES_PER_CLIENT,
                         MHD_OPTION_NOTIFY_CONNECTION, on_connection, http, MHD_OPTION_END);
    if (!http->daemon) {
        free(http);
        return fail_errno("cannot start the web server");
    }
    *result = http;
    return 0;
}

void http_close(struct http *http)
{
    mhd.stop_daemon(http->daemon);
    mhd.destroy_response(http->response);
    free(http);
}

static void drop_late_clients(struct http *http)
{
    int64_t now_ns = monotonic_ns();
    for (const struct http_client *client = http->clients; client < http->clients + MAX_CLIENTS;
         client++)
        if (client->deadline_ns && client->deadline_ns < now_ns)
            shutdown(client->fd, SHUT_RDWR);
}

void http_serve(struct http *http, int64_t deadline_ns, int stop_fd)
{
    struct pollfd waits[] = {
        {stop_fd, POLLIN},
        {mhd.get_daemon_info(http->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN},
    };
    drop_late_clients(http);
    do {
        /* The library has no timeouts to keep, so it asks for one only when work is pending. */
        MHD_UNSIGNED_LONG_LONG ms;
        mhd.run(http->daemon);
        int64_t left_ns = mhd.get_timeout(http->daemon, &ms) ? 0 : deadline_ns - monotonic_ns();
        struct timespec left = timespec_of(left_ns > 0 ? left_ns : 0);
        ppoll(waits, LENGTH(waits), &left, NULL);
    } while (!waits[0].revents && monotonic_ns() < deadline_ns);
}

#endif
