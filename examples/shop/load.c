/* Eight clients of the shop, each of which asks again as soon as it is answered. It ends early if the shop does.
 * Usage: load PORT_FILE REQUESTS, for each client. */
#include <arpa/inet.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CLIENTS = 8,
    MOST_TRIES = 3000,
    RETRY_US = 10000,
};

static long port, requests;
static atomic_long answers, items;

static long read_number(FILE *file)
{
    char line[32];
    return file && fgets(line, sizeof line, file) ? strtol(line, NULL, 10) : -1;
}

/* The shop may still be starting. */
static long await_port(const char *path)
{
    long number = -1;
    for (int tries = 0; number < 0 && tries < MOST_TRIES; tries++) {
        usleep(RETRY_US);
        FILE *file = fopen(path, "r");
        number = read_number(file);
        if (file)
            fclose(file);
    }
    return number;
}

static void *ask(void *unused)
{
    int shop = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    FILE *replies = connect(shop, (struct sockaddr *)&address, sizeof address) ? NULL : fdopen(shop, "r");
    for (long i = 0, count; i < requests && dprintf(shop, "%ld\n", i) > 0 && (count = read_number(replies)) >= 0; i++) {
        answers++;
        items += count;
    }
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 3 || (port = await_port(argv[1])) < 0) {
        fputs("Usage: load PORT_FILE REQUESTS, once the shop has been started\n", stderr);
        return 2;
    }
    requests = strtol(argv[2], NULL, 10);
    signal(SIGPIPE, SIG_IGN);
    pthread_t clients[CLIENTS];
    for (int i = 0; i < CLIENTS; i++)
        pthread_create(&clients[i], NULL, ask, NULL);
    for (int i = 0; i < CLIENTS; i++)
        pthread_join(clients[i], NULL);
    printf("%ld answers, %ld items\n", answers, items);
    return answers == 0;
}
