#include "serve/listener.h"

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <string.h>

static bool parse_host(char *host, in_port_t port, union address *address)
{
    if (starts_with(host, "[") && ends_with(host, "]")) {
        host[strlen(host) - 1] = '\0';
        *address = (union address){.v6 = {.sin6_family = AF_INET6, .sin6_port = port}};
        return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
    }
    *address = (union address){.v4 = {.sin_family = AF_INET, .sin_port = port}};
    return inet_pton(AF_INET, strcmp(host, "localhost") == 0 ? "127.0.0.1" : host,
                     &address->v4.sin_addr) == 1;
}

int parse_address(const char *text, union address *address)
{
    const char *colon = strrchr(text, ':'), *digits = colon ? colon + 1 : text;
    char host[INET6_ADDRSTRLEN + 2] = "localhost";
    uint64_t port;
    if (!scan_u64(&digits, &port) || *digits || port > UINT16_MAX)
        return fail(-EINVAL, "'%s' does not end in a port from 0 to 65535, as %s does", text,
                    DEFAULT_ADDRESS);
    if (colon == text)
        return fail(-EINVAL, "say 127.0.0.1%s for this machine alone, or 0.0.0.0%s for all", text,
                    text);
    if ((colon && !text_format(host, sizeof host, "%.*s", (int)(colon - text), text)) ||
        !parse_host(host, htons((uint16_t)port), address))
        return fail(-EINVAL, "'%s' has no numeric address, such as 127.0.0.1 or [::1]", text);
    return 0;
}

struct address_text format_address(const union address *address)
{
    char host[INET6_ADDRSTRLEN], port[sizeof "65535"];
    struct address_text result;
    getnameinfo(&address->any, sizeof *address, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    text_format(result.text, sizeof result.text, strchr(host, ':') ? "[%s]:%s" : "%s:%s", host,
                port);
    return result;
}

int listen_on(union address *address)
{
    socklen_t size = sizeof *address;
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* A restart need not wait for the last run's connections to time out. */
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, &address->any, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, &address->any, &size) == 0)
        return fd;

    int code = negative_errno();
    file_close(&fd);
    const char *cause = code == -EADDRINUSE      ? "the port is taken; choose another with --listen"
                        : code == -EADDRNOTAVAIL ? "this machine has no such address"
                        : code == -EACCES        ? "permission denied; choose a port above 1023"
                                                 : strerror(-code);
    return fail(code, "cannot listen on %s: %s", format_address(address).text, cause);
}
