#include "fleet/collector/http/clients.h"

#include "base/clock.h"

#include <sys/socket.h>

struct Clients {
    GMutex lock;
    GQueue awaited; /* the longest first */
    size_t most_clients, most_held_bytes;
    size_t held_bytes;
    ClientTally tally;
};

struct Client {
    Clients *clients;
    int fd;
    GList link; /* has data while it is in the queue */
    int64_t deadline_ns;
    size_t held_bytes;
    bool is_cut;
};

Clients *clients_new(size_t most_clients, size_t most_held_bytes)
{
    Clients *clients = g_new0(Clients, 1);
    clients->most_clients = most_clients;
    clients->most_held_bytes = most_held_bytes;
    return clients;
}

void clients_free(Clients *clients)
{
    g_mutex_clear(&clients->lock);
    g_free(clients);
}

static void stop_awaiting(Client *client)
{
    if (g_steal_pointer(&client->link.data))
        g_queue_unlink(&client->clients->awaited, &client->link);
}

static void write_off(Client *client)
{
    stop_awaiting(client);
    client->clients->held_bytes -= client->held_bytes;
    client->held_bytes = 0;
    client->clients->tally.open -= !client->is_cut;
    client->is_cut = true;
}

/* The server sees the end of the stream, and closes the connection in its own time. */
static void cut(Client *client)
{
    shutdown(client->fd, SHUT_RDWR);
    client->clients->tally.cut++;
    write_off(client);
}

Client *clients_join(Clients *clients, int fd)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clients->lock);
    if (++clients->tally.open > clients->most_clients && clients->awaited.head)
        cut(clients->awaited.head->data);
    return g_memdup2(&(Client){clients, .fd = fd}, sizeof(Client));
}

void client_leave(Client *client)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&client->clients->lock);
    write_off(client);
    g_free(client);
}

void client_await(Client *client, int64_t patience_ns)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&client->clients->lock);
    stop_awaiting(client);
    if (client->is_cut)
        return;
    client->deadline_ns = clock_now_ns() + patience_ns;
    client->link.data = client;
    g_queue_push_tail_link(&client->clients->awaited, &client->link);
}

void client_serve(Client *client)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&client->clients->lock);
    stop_awaiting(client);
}

bool client_hold(Client *client, size_t bytes)
{
    Clients *clients = client->clients;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clients->lock);
    for (GList *link = clients->awaited.head; link && clients->held_bytes + bytes > clients->most_held_bytes;) {
        Client *other = link->data;
        link = link->next;
        if (other != client && other->held_bytes > 0)
            cut(other);
    }
    if (client->is_cut || clients->held_bytes + bytes > clients->most_held_bytes)
        return false;
    client->held_bytes += bytes;
    clients->held_bytes += bytes;
    return true;
}

void client_release(Client *client)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&client->clients->lock);
    client->clients->held_bytes -= client->held_bytes;
    client->held_bytes = 0;
}

void clients_cut_overdue(Clients *clients)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clients->lock);
    int64_t now_ns = clock_now_ns();
    for (GList *link = clients->awaited.head; link;) {
        Client *client = link->data;
        link = link->next;
        if (client->deadline_ns < now_ns)
            cut(client);
    }
}

ClientTally clients_tally(Clients *clients)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clients->lock);
    return clients->tally;
}
