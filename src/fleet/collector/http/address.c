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

/* Where the port's digits start, or NULL. */
static const char *find_port(const char *text)
{
    const char *colon = strrchr(text, ':');
    if (!colon)
        return *text && !text[strspn(text, G_CSET_DIGITS)] ? text : NULL;
    return (*text == '[' ? colon[-1] == ']' : colon == strchr(text, ':')) ? colon + 1 : NULL;
}

bool address_parse(const char *text, uint16_t default_port, Address *address, GError **error)
{
    const char *digits = find_port(text);
    g_autofree char *host = g_strndup(text, digits ? (size_t)MAX(digits - text - 1, 0) : strlen(text));
    guint64 port = default_port;
    bool has_port = !digits || g_ascii_string_to_unsigned(digits, 10, 0, UINT16_MAX, &port, NULL);
    return (has_port && host_parse(g_strstrip(g_strdelimit(host, "[]", ' ')), port, address)) ||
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
