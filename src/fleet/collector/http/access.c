#include "fleet/collector/http/access.h"

enum {
    LEAST_TOKEN_BYTES = 16,
    SHA256_BYTES = 32,
};

static bool token_check(const char *token, const char *purpose, GError **error)
{
    bool is_fit = strlen(token) >= LEAST_TOKEN_BYTES;
    for (; *token; token++)
        is_fit &= g_ascii_isgraph(*token);
    return is_fit || fail(error, SONDE_ERROR_USAGE,
                          "the %s token must be %d or more characters of ASCII, without spaces; make one with: openssl "
                          "rand -hex 16",
                          purpose, LEAST_TOKEN_BYTES);
}

bool tokens_check(const Tokens *tokens, const Address *address, GError **error)
{
    if (!tokens->send && !tokens->read && address_is_loopback(address))
        return true;
    if (!tokens->send || !tokens->read)
        return fail(error, SONDE_ERROR_USAGE,
                    "%s; give --send-token-file and --read-token-file, or set SONDE_SEND_TOKEN and SONDE_READ_TOKEN",
                    tokens->send || tokens->read ? "one token needs the other"
                                                 : "an address other than loopback needs tokens");
    if (g_str_equal(tokens->send, tokens->read))
        return fail(error, SONDE_ERROR_USAGE, "the two tokens are the same, so any device could read; make another");
    return token_check(tokens->send, "send", error) && token_check(tokens->read, "read", error);
}

static void hash(const char *text, uint8_t digest[SHA256_BYTES])
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const uint8_t *)text, -1);
    g_checksum_get_digest(checksum, digest, &(gsize){SHA256_BYTES});
}

/* The time that it takes tells nothing of how much was right. */
static bool is_same_secret(const char *given, const char *secret)
{
    uint8_t a[SHA256_BYTES];
    uint8_t b[SHA256_BYTES];
    hash(given, a);
    hash(secret, b);
    volatile uint8_t difference = 0;
    for (size_t i = 0; i < SHA256_BYTES; i++)
        difference |= a[i] ^ b[i];
    return difference == 0;
}

/* A bearer's token, or the password of Basic authentication, which is what a browser can give. */
static char *token_given(const Exchange *exchange)
{
    g_auto(GStrv) words = g_strsplit(exchange_header(exchange, "Authorization") ?: "", " ", 2);
    if (g_strv_length(words) == 2 && g_ascii_strcasecmp(words[0], "Bearer") == 0)
        return g_strdup(g_strstrip(words[1]));
    if (g_strv_length(words) != 2 || g_ascii_strcasecmp(words[0], "Basic") != 0)
        return g_strdup("");
    gsize size = 0;
    g_autofree char *pair = (char *)g_base64_decode(words[1], &size);
    const char *colon = memchr(pair, ':', size);
    return colon ? g_strndup(colon + 1, pair + size - colon - 1) : g_strdup("");
}

static bool has_token(const Tokens *tokens, Right needed, Exchange *exchange)
{
    g_autofree char *given = token_given(exchange);
    if (is_same_secret(given, needed == RIGHT_SEND ? tokens->send : tokens->read))
        return true;
    exchange_add_header(exchange, "WWW-Authenticate",
                        needed == RIGHT_SEND ? "Bearer" : "Basic realm=\"Sonde: the read token is the password\"");
    exchange_say(exchange, HTTP_UNAUTHORIZED, "this needs the collector's %s token, as Authorization: Bearer TOKEN",
                 needed == RIGHT_SEND ? "send" : "read");
    return false;
}

/* A page can point its own site's name at loopback, and then read whatever answers to that name. */
static bool names_loopback(Exchange *exchange)
{
    Address address;
    if (address_parse(exchange_header(exchange, "Host") ?: "", 0, &address, NULL) && address_is_loopback(&address))
        return true;
    exchange_say(exchange, HTTP_FORBIDDEN,
                 "a collector without tokens answers only to localhost and loopback addresses; use one of those, or "
                 "give it tokens");
    return false;
}

/* Browsers put an Origin on every POST and PUT, and no page of the collector's makes one. */
bool access_admits(const Tokens *tokens, Right needed, Exchange *exchange)
{
    if (needed == RIGHT_SEND && exchange_header(exchange, "Origin")) {
        exchange_say(exchange, HTTP_FORBIDDEN, "web pages may not send to a collector");
        return false;
    }
    return needed == RIGHT_NONE || (tokens->send ? has_token(tokens, needed, exchange) : names_loopback(exchange));
}
