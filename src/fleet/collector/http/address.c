#include "fleet/collector/http/address.h"

#include "base/scoped.h"

#include <arpa/inet.h>

static bool host_parse(const char *host, uint16_t port, Address *address)
{
    if (!*host || g_ascii_strcasecmp(host, "localhost") == 0)
        host = "127.0.0.1";
    *address = (Address){.v4 = {.sin_family = AF_INET, .sin_port = htons(port)}};
    if (inet_pton(AF_INET, host, &address->v4.sin_addr) == 1)
        return true;
    *address = (Address){.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)}};
    return inet_pton(AF_INET6, host, &address->v6.sin6_addr) == 1;
}

bool address_parse(const char *text, uint16_t default_port, Address *address, GError **error)
{
    g_autoptr(GRegex) form = g_regex_new("^(?|\\[(.+)\\]|([^:]*?))(?:(?:^|:)([0-9]+))?\\z", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(form, text, 0, &match);
    g_autofree char *host = g_match_info_matches(match) ? g_match_info_fetch(match, 1) : NULL;
    g_autofree char *digits = host ? g_match_info_fetch(match, 2) : NULL;
    guint64 port = default_port;
    bool has_port = !digits || !*digits || g_ascii_string_to_unsigned(digits, 10, 0, UINT16_MAX, &port, NULL);
    return (host && has_port && host_parse(host, port, address)) ||
           fail(error, SONDE_ERROR_USAGE,
                "'%s' is no address to listen at; give one in numbers, as in 127.0.0.1:%u, 0.0.0.0:%u or [::]:%u", text,
                default_port, default_port, default_port);
}

bool address_is_loopback(const Address *address)
{
    return address->any.sa_family == AF_INET ? ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
                                             : IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

char *address_text(const Address *address)
{
    char host[INET6_ADDRSTRLEN];
    if (address->any.sa_family == AF_INET)
        return g_strdup_printf("%s:%u", inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof host),
                               ntohs(address->v4.sin_port));
    return g_strdup_printf("[%s]:%u", inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof host),
                           ntohs(address->v6.sin6_port));
}

int address_listen(Address *address, GError **error)
{
    g_autofree char *text = address_text(address);
    socklen_t size = sizeof *address;
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, &address->any, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
        getsockname(fd, &address->any, &size) != 0) {
        fail_errno(error, "cannot listen at %s; give --listen another address or port", text);
        fd_close(&fd);
    }
    return fd;
}
