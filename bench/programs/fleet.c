/* Simulated devices, each on a connection of its own, that send a collector an hour's batches as fast as it takes them.
 * Usage: fleet PORT DEVICES MINUTES START_UNIX_S. It prints what was acknowledged, in JSON.
 *
 * The program that they run has 12 phases, and a minute holds three of them. One device in a hundred is early, and
 * sends the details of every phase. One batch in a thousand brings those of a phase that has drifted. A device asks
 * for the held phases at its start, after sending details, and every ten minutes. */
#include "base/clock.h"
#include "fleet/wire.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    PHASES = 12,
    PHASES_IN_A_BATCH = 3,
    STACKS_IN_A_PHASE = 150,
    FUNCTIONS = 3000,
    BUCKETS_IN_A_PHASE = 20,
    HITS_IN_A_USAGE = 400,
    EVENTS = 256,
};

typedef struct {
    int fd;
    uint64_t number, minute;
    bool is_asking, should_ask;
    Stream *stream;
    GString *request; /* kept for a retry */
    size_t written;
    GString *answer;
    char etag[64];
    int64_t cpu_ns; /* of the batch on its way */
    size_t body_bytes;
} Device;

static struct {
    int epoll_fd;
    uint64_t minutes;
    int64_t start_ns;
    uint64_t batches, body_bytes, retries, unfinished;
    int64_t cpu_ns;
} fleet;

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "fleet: %s (errno: %s)\n", what, g_strerror(errno));
    exit(1);
}

static uint32_t bucket_of(uint64_t kind, uint32_t rank)
{
    return 1 + (kind * 5 + rank * 3) % (SIGNATURE_BUCKETS - 1);
}

/* Stacks of 8 to 30 frames that branch more towards their leaves, the same for a kind of phase on every device. */
static void add_details(Digest *digest, Key phase, uint64_t kind)
{
    g_autoptr(GRand) shape = g_rand_new_with_seed(kind);
    Key module =
        digest_add_module(digest, (DigestModule){0, "/usr/bin/orders", "5f0c9e1d7a3b48c2a6e4f1d09b8c7a6e5d4c3b2a"});
    for (uint32_t i = 0; i < STACKS_IN_A_PHASE; i++) {
        Key frame = 0;
        uint32_t function = 0;
        for (int depth = g_rand_int_range(shape, 8, 31), level = 0; level < depth; level++) {
            function = (function * 31 + 1 + (depth - level < 5 ? g_rand_int_range(shape, 0, 4) + kind : 0)) % FUNCTIONS;
            g_autofree char *name = g_strdup_printf("orders::stage_%u::step_%u", function / 40, function);
            Key key = digest_add_function(digest, (DigestFunction){0, module, 0x1000 + 208 * function, .name = name});
            frame = digest_add_frame(digest, (DigestFrame){.caller = frame, .function = key});
        }
        uint64_t samples = 1 + g_random_int_range(0, 200 / (i + 1) + 1);
        digest_add_detail(digest, &(DigestDetail){phase, frame, bucket_of(kind, i % BUCKETS_IN_A_PHASE), samples,
                                                  (int64_t)samples * MILLISECONDS});
    }
}

static int64_t add_usage(Digest *digest, Key phase, uint64_t kind)
{
    DigestUsage usage = {phase, kind + 1, .intervals = 200,
                         .cpu_ns = g_random_int_range(10000000, 20000000) * MICROSECONDS};
    for (uint32_t rank = 0; rank < BUCKETS_IN_A_PHASE; rank++)
        usage.signature.hits[bucket_of(kind, rank)] = g_random_int_range(0, HITS_IN_A_USAGE / 2 / (rank + 1) + 1);
    digest_add_usage(digest, &usage);
    return usage.cpu_ns;
}

static void fill_digest(Device *device, Digest *digest)
{
    device->cpu_ns = 0;
    for (uint64_t i = 0; i < PHASES_IN_A_BATCH; i++) {
        uint64_t kind = (device->number / 7 + device->minute * PHASES_IN_A_BATCH + i) % PHASES;
        bool has_drifted = i == 0 && g_random_int_range(0, 1000) == 0;
        Key phase = has_drifted ? (Key)g_random_int() << 32 | g_random_int() : kind + 1;
        device->cpu_ns += add_usage(digest, phase, kind);
        if (has_drifted || (device->number % 100 == 0 && device->minute < PHASES / PHASES_IN_A_BATCH))
            add_details(digest, phase, kind);
    }
}

static void make_batch(Device *device)
{
    g_autofree char *host = g_strdup_printf("host=node-%05" PRIu64, device->number);
    g_autofree char *zone = g_strdup_printf("zone=%c", (char)('a' + device->number % 4));
    g_autoptr(Digest) digest = digest_new();
    fill_digest(device, digest);
    int64_t start_ns = fleet.start_ns + (int64_t)(device->minute * 60 + device->number % 60) * SECONDS;
    Batch batch = {{"orders", "1.4.2", (char *[]){host, zone, NULL}},
                   (device->number + 1) * 0x9e3779b97f4a7c15,
                   device->minute + 1,
                   start_ns,
                   60 * SECONDS,
                   .digest = digest};
    device->should_ask = digest->details->len > 0 || (device->minute + device->number) % 10 == 0;
    g_autoptr(GBytes) body = wire_encode(&batch, device->stream, NULL);
    require(body, "cannot encode a batch");
    const char *bytes = g_bytes_get_data(body, &device->body_bytes);
    g_string_printf(device->request,
                    "POST " WIRE_BATCHES_PATH " HTTP/1.1\r\nHost: localhost\r\nContent-Length: %zu\r\n\r\n",
                    device->body_bytes);
    g_string_append_len(device->request, bytes, (gssize)device->body_bytes);
}

static void write_more(Device *device)
{
    ssize_t size = send(device->fd, device->request->str + device->written, device->request->len - device->written,
                        MSG_DONTWAIT | MSG_NOSIGNAL);
    require(size >= 0 || errno == EAGAIN, "cannot send");
    device->written += MAX(size, 0);
}

static void start_request(Device *device)
{
    device->is_asking = device->should_ask;
    device->should_ask = false;
    device->written = 0;
    if (device->is_asking)
        g_string_printf(device->request,
                        "GET " WIRE_PHASES_PATH
                        "?service=orders&version=1.4.2 HTTP/1.1\r\nHost: localhost\r\nIf-None-Match: %s\r\n\r\n",
                        device->etag);
    else
        make_batch(device);
    write_more(device);
}

static void take_answer(Device *device, long status)
{
    const char *etag = strcasestr(device->answer->str, "\r\nETag: ");
    if (etag)
        sscanf(etag, " %*s %63s", device->etag);
    if (status == WIRE_UNAVAILABLE || status == WIRE_TOO_OFTEN) {
        require(++fleet.retries < 1000 * 1000, device->answer->str);
        device->written = 0;
        write_more(device);
        return;
    }
    require(device->is_asking ? status == WIRE_OK || status == WIRE_UNCHANGED : status == WIRE_STORED,
            device->answer->str);
    if (!device->is_asking) {
        fleet.batches++;
        fleet.cpu_ns += device->cpu_ns;
        fleet.body_bytes += device->body_bytes;
        device->minute++;
    }
    if (device->minute < fleet.minutes)
        start_request(device);
    else
        fleet.unfinished--;
}

static void read_more(Device *device)
{
    static char bytes[1 << 20];
    ssize_t size = recv(device->fd, bytes, sizeof bytes, MSG_DONTWAIT);
    require(size > 0 || (size < 0 && errno == EAGAIN) || device->minute == fleet.minutes, "the collector has hung up");
    const char *text = g_string_append_len(device->answer, bytes, MAX(size, 0))->str;
    const char *body = strstr(text, "\r\n\r\n");
    const char *length = strcasestr(text, "\r\nContent-Length:");
    long status = body ? strtol(text + strlen("HTTP/1.1"), NULL, 10) : 0;
    size_t body_bytes =
        length && length < body && status != WIRE_UNCHANGED ? strtoul(strchr(length, ':') + 1, NULL, 10) : 0;
    if (!body || device->answer->len < (size_t)(body - text) + strlen("\r\n\r\n") + body_bytes)
        return;
    take_answer(device, status);
    g_string_truncate(device->answer, 0);
}

static void start_device(Device *device, uint64_t number, uint16_t port)
{
    *device = (Device){socket(AF_INET, SOCK_STREAM, 0),
                       number,
                       .should_ask = true,
                       .stream = stream_new(),
                       .request = g_string_new(NULL),
                       .answer = g_string_new(NULL),
                       .etag = "\"none\""};
    struct sockaddr_in address = {AF_INET, htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    require(connect(device->fd, (struct sockaddr *)&address, sizeof address) == 0, "cannot connect");
    epoll_ctl(fleet.epoll_fd, EPOLL_CTL_ADD, device->fd, &(struct epoll_event){EPOLLIN | EPOLLOUT | EPOLLET, {device}});
    start_request(device);
}

static void serve_events(void)
{
    struct epoll_event events[EVENTS];
    int count = epoll_wait(fleet.epoll_fd, events, EVENTS, 120 * 1000);
    require(count > 0, "the collector has stalled");
    for (int i = 0; i < count; i++) {
        Device *device = events[i].data.ptr;
        if (device->written < device->request->len)
            write_more(device);
        if (events[i].events & EPOLLIN)
            read_more(device);
    }
}

int main(int argc, char **argv)
{
    require(argc == 5, "usage: fleet PORT DEVICES MINUTES START_UNIX_S");
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    g_random_set_seed(1);
    uint64_t count = fleet.unfinished = strtoull(argv[2], NULL, 10);
    fleet.minutes = strtoull(argv[3], NULL, 10);
    fleet.start_ns = strtoll(argv[4], NULL, 10) * SECONDS;
    fleet.epoll_fd = epoll_create1(0);
    Device *devices = g_new(Device, count);
    for (uint64_t i = 0; i < count; i++)
        start_device(&devices[i], i, (uint16_t)strtoul(argv[1], NULL, 10));
    while (fleet.unfinished > 0)
        serve_events();
    printf("{\"batches\": %" PRIu64 ", \"cpu_ns\": %" PRId64 ", \"body_bytes\": %" PRIu64 ", \"retries\": %" PRIu64
           "}\n",
           fleet.batches, fleet.cpu_ns, fleet.body_bytes, fleet.retries);
    return 0;
}
