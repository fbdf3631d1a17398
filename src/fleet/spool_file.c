#include "fleet/spool_file.h"

#include "base/clock.h"
#include "fleet/fit.h"
#include "fleet/wire_format.h"

#define MAGIC "sondesp1"
#define LEAST_STEP_NS SECONDS

/* A body of the protocol follows. */
typedef struct {
    char magic[sizeof MAGIC - 1];
    uint64_t checksum; /* of all that follows */
    uint64_t boot;
    int64_t wall_offset_ns;
} Heading;

int64_t wall_offset_ns(void)
{
    return clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME);
}

bool wall_was_stepped(int64_t earlier_offset_ns)
{
    int64_t offset_ns = wall_offset_ns();
    return earlier_offset_ns <= offset_ns - LEAST_STEP_NS || earlier_offset_ns >= offset_ns + LEAST_STEP_NS;
}

static uint64_t short_hash(const void *bytes, size_t size)
{
    g_autofree char *digits = g_compute_checksum_for_data(G_CHECKSUM_SHA256, bytes, size);
    digits[2 * sizeof(uint64_t)] = '\0';
    return g_ascii_strtoull(digits, NULL, 16);
}

/* A time namespace has a time since boot of its own. */
static void *identify_boot(G_GNUC_UNUSED void *unused)
{
    g_autofree char *boot = NULL;
    g_autofree char *offsets = NULL;
    if (!g_file_get_contents("/proc/sys/kernel/random/boot_id", &boot, NULL, NULL))
        boot = g_uuid_string_random();
    g_file_get_contents("/proc/self/timens_offsets", &offsets, NULL, NULL);
    g_autofree char *both = g_strconcat(boot, offsets, NULL);
    return (void *)short_hash(both, strlen(both));
}

static uint64_t this_boot(void)
{
    static GOnce once = G_ONCE_INIT;
    return (uintptr_t)g_once(&once, identify_boot, NULL);
}

static uint64_t file_checksum(const uint8_t *file, size_t size)
{
    return short_hash(file + offsetof(Heading, boot), size - offsetof(Heading, boot));
}

static bool body_fits(GBytes *body)
{
    g_autoptr(GBytes) plain = wire_unseal(g_bytes_get_data(body, NULL), g_bytes_get_size(body), NULL);
    return plain != NULL;
}

/* Stacks get shorter until the batch is within the limits. */
static GBytes *encode_fitted(Batch batch, GError **error)
{
    const Digest *digest = batch.digest;
    for (unsigned depth = WIRE_MOST_DEPTH; depth > 0; depth /= 2) {
        g_autoptr(Digest) fitted = digest_fit(digest, depth);
        batch.digest = fitted;
        g_autoptr(GBytes) body = digest_fits_rows(fitted) ? wire_encode(&batch, NULL, NULL) : NULL;
        if (body && body_fits(body))
            return g_steal_pointer(&body);
    }
    fail(error, SONDE_ERROR_FAILED, "it is too large for the protocol; send more often");
    return NULL;
}

GBytes *spool_file_encode(const Batch *batch, GError **error)
{
    g_autoptr(GBytes) body = encode_fitted(*batch, error);
    if (!body)
        return NULL;
    Heading heading = {MAGIC, .boot = this_boot(), .wall_offset_ns = wall_offset_ns()};
    GByteArray *file = g_byte_array_append(g_byte_array_new(), (const uint8_t *)&heading, sizeof heading);
    g_byte_array_append(file, g_bytes_get_data(body, NULL), g_bytes_get_size(body));
    heading.checksum = file_checksum(file->data, file->len);
    memcpy(file->data, &heading, sizeof heading);
    return g_byte_array_free_to_bytes(file);
}

Batch *spool_file_decode(GBytes *file, GError **error)
{
    Reader reader = wire_reader(file);
    Heading heading;
    if (!reader_copy(&reader, &heading, sizeof heading) || memcmp(heading.magic, MAGIC, sizeof heading.magic) != 0 ||
        heading.checksum != file_checksum(g_bytes_get_data(file, NULL), g_bytes_get_size(file))) {
        fail(error, SONDE_ERROR_FORMAT, "its file in the spool is damaged");
        return NULL;
    }
    g_autoptr(Parcel) parcel = wire_open(reader.bytes, reader.left, error);
    Batch *batch = parcel ? wire_decode(parcel, NULL, NULL, error) : NULL;
    if (batch && heading.boot == this_boot() && wall_was_stepped(heading.wall_offset_ns))
        batch->start_unix_ns = MAX(0, batch->start_unix_ns - heading.wall_offset_ns + wall_offset_ns());
    return batch;
}
