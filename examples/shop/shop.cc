// A search service on loopback, with a thread for each client. A request is a word, and its answer a count of items.
// Usage: shop PORT_FILE, in which it writes the port that it got.
#include <arpa/inet.h>
#include <unistd.h>

#include <cstdio>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

namespace shop
{
struct Item {
    std::string name;
    std::vector<std::string> tags;
};

std::vector<Item> catalogue;
std::mutex catalogue_mutex;

void stock(const Item &item)
{
    std::unique_lock lock(catalogue_mutex);
    catalogue.push_back(item);
}

template <typename Test>
int count_items(Test passes)
{
    std::lock_guard lock(catalogue_mutex);
    int count = 0;
    for (auto item : catalogue)
        count += passes(item);
    return count;
}

void serve(int client)
{
    FILE *requests = fdopen(client, "r");
    for (char word[64]; fscanf(requests, "%63s", word) == 1;) {
        int count = count_items([&](const Item &item) { return item.name.find(word) != std::string::npos; });
        dprintf(client, "%d\n", count);
    }
    fclose(requests);
}
} // namespace shop

// Returns the socket, or -1.
static int listen_on_free_port(const char *port_path)
{
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    auto *any = reinterpret_cast<sockaddr *>(&address);
    socklen_t size = sizeof address;
    if (bind(listener, any, size) || listen(listener, SOMAXCONN) || getsockname(listener, any, &size))
        return -1;
    FILE *file = fopen(port_path, "w");
    return file && fprintf(file, "%d\n", ntohs(address.sin_port)) > 0 && fclose(file) == 0 ? listener : -1;
}

int main(int argc, char **argv)
{
    for (int i = 0; i < 5000; i++)
        shop::stock({"garden furniture, model " + std::to_string(i), {"outdoor", "delivered in a flat pack"}});
    int listener = listen_on_free_port(argc > 1 ? argv[1] : "shop.port");
    for (int client; listener >= 0 && (client = accept(listener, nullptr, nullptr)) >= 0;)
        std::thread(shop::serve, client).detach();
    perror("shop");
    return 1;
}
