/* A read-only web server on the caller's thread, through libmicrohttpd. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct http_reply {
    const char *type; /* NULL where there is no such path */
    const char *body; /* it is copied before the next request is answered */
    size_t size;
    uint64_t body_id; /* not 0; replies with the same one have the same body */
};

typedef struct http_reply http_responder(void *context, const char *path);

struct http;

/* Takes ownership of the socket, even on failure. */
int http_open(int listener, http_responder *responder, void *context, struct http **http);
void http_close(struct http *http);

/* Answers requests until the monotonic deadline, or until `stop_fd` can be read. */
void http_serve(struct http *http, int64_t deadline_ns, int stop_fd);
