#pragma once

#include <netinet/in.h>

#define DEFAULT_ADDRESS "127.0.0.1:7766"

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct address_text {
    char text[INET6_ADDRSTRLEN + sizeof "[]:65535"];
};

/* 127.0.0.1:7766, [::1]:7766, localhost:7766, or a bare port on loopback. Asks no name server. */
int parse_address(const char *text, union address *address);
struct address_text format_address(const union address *address);

/* Returns a listening socket, and replaces a port of 0 with the one that the kernel chose. */
int listen_on(union address *address);
