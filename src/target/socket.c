#include "target/socket.h"

#include "base/scoped.h"

#include <arpa/inet.h>
#include <sys/un.h>

/* Columns of the tables in /proc/net. */
enum {
    INET_LOCAL = 1,
    INET_PEER = 2,
    INET_INODE = 9,
    UNIX_INODE = 6,
    UNIX_PATH = 7,
    HEX_DIGITS_IN_WORD = 8,
};

typedef union {
    struct sockaddr any;
    struct sockaddr_in inet;
    struct sockaddr_in6 inet6;
    struct sockaddr_un local;
    char with_terminator[sizeof(struct sockaddr_un) + 1];
} Address;

/* NULL for one without a name. */
static char *address_text(const Address *address)
{
    char host[INET6_ADDRSTRLEN];
    const char *path = address->local.sun_path;
    if (address->any.sa_family == AF_INET)
        return g_strdup_printf("%s:%u", inet_ntop(AF_INET, &address->inet.sin_addr, host, sizeof host),
                               ntohs(address->inet.sin_port));
    if (address->any.sa_family == AF_INET6)
        return g_strdup_printf("[%s]:%u", inet_ntop(AF_INET6, &address->inet6.sin6_addr, host, sizeof host),
                               ntohs(address->inet6.sin6_port));
    if (address->any.sa_family != AF_UNIX || (!path[0] && !path[1]))
        return NULL;
    return path[0] ? g_strdup(path) : g_strconcat("@", path + 1, NULL);
}

/* Linux gives the even ports of its range to connections that a program makes, and the odd ones to bind(). */
static bool is_accepted(const Address *local, const Address *peer)
{
    if (local->any.sa_family == AF_UNIX)
        return local->local.sun_path[0] || local->local.sun_path[1];
    long first_free_port = procfs_kernel_setting("../net/ipv4/ip_local_port_range", 0);
    long port = ntohs(local->inet.sin_port);
    long peer_port = ntohs(peer->inet.sin_port);
    return port < first_free_port || peer_port == 0 || ((port - first_free_port) % 2 && peer_port >= first_free_port);
}

static bool describe(const Address *local, const Address *peer, SocketEnd *end)
{
    end->is_accepted = is_accepted(local, peer);
    end->name = address_text(end->is_accepted ? local : peer);
    return end->name != NULL;
}

bool socket_ask(const Process *process, int fd, SocketEnd *end)
{
    scoped_fd socket = process_copy_descriptor(process->pid, fd);
    if (socket < 0)
        return false;
    Address local = {.with_terminator = ""};
    Address peer = {.with_terminator = ""};
    if (getsockname(socket, &local.any, &(socklen_t){sizeof local.local}) != 0)
        return false;
    /* Unlike getpeername(), this answers for a connection that is still being made. It wants the exact size. */
    size_t size = local.any.sa_family == AF_INET ? sizeof peer.inet : sizeof peer.inet6;
    if (getpeername(socket, &peer.any, &(socklen_t){sizeof peer.local}) != 0)
        getsockopt(socket, SOL_SOCKET, SO_PEERNAME, &peer, &(socklen_t){(socklen_t)size});
    if (!describe(&local, &peer, end))
        *end = (SocketEnd){0};
    return true;
}

/* "0100007F:1F90": the address in words of this machine's order, and the port. */
static Address parse_inet_address(const char *text)
{
    Address address = {.with_terminator = ""};
    size_t words = MIN(strcspn(text, ":") / HEX_DIGITS_IN_WORD, G_N_ELEMENTS(address.inet6.sin6_addr.s6_addr32));
    uint32_t *host = words == 1 ? &address.inet.sin_addr.s_addr : address.inet6.sin6_addr.s6_addr32;
    for (size_t i = 0; i < words; i++) {
        g_autofree char *word = g_strndup(text + i * HEX_DIGITS_IN_WORD, HEX_DIGITS_IN_WORD);
        host[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    address.any.sa_family = words == 1 ? AF_INET : AF_INET6;
    address.inet.sin_port = htons((uint16_t)strtoul(strchr(text, ':') + 1, NULL, 16));
    return address;
}

/* The columns of the row that has the inode, or NULL. */
static char **find_row(const Process *process, const char *table, guint inode_column, uint64_t inode)
{
    g_autofree char *text = procfs_read(process->pid, process->pid, table);
    g_autofree char *wanted = g_strdup_printf("%" G_GUINT64_FORMAT, inode);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        g_auto(GStrv) columns = strstr(line, wanted) ? g_regex_split_simple(" +", g_strstrip(line), 0, 0) : NULL;
        if (columns && g_strv_length(columns) > inode_column && g_str_equal(columns[inode_column], wanted))
            return g_steal_pointer(&columns);
    }
    return NULL;
}

bool socket_look_up(const Process *process, uint64_t inode, SocketEnd *end)
{
    g_auto(GStrv) unix_row = find_row(process, "net/unix", UNIX_INODE, inode);
    if (unix_row) {
        *end = (SocketEnd){g_strdup(unix_row[UNIX_PATH]), unix_row[UNIX_PATH] != NULL};
        return true;
    }
    static const char *const tables[] = {"net/udp", "net/udp6", "net/tcp", "net/tcp6"};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_auto(GStrv) row = find_row(process, tables[i], INET_INODE, inode);
        if (row) {
            Address local = parse_inet_address(row[INET_LOCAL]);
            Address peer = parse_inet_address(row[INET_PEER]);
            return describe(&local, &peer, end);
        }
    }
    return false;
}
