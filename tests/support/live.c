#include "support/live.h"

#undef fail /* cmocka's macro would hide sonde's function */

#include "base/scoped.h"
#include "probe/patcher.h"
#include "target/target.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    TIMEOUT_S = 60
};

static struct {
    Target *target;
    Patcher *patcher;
    Probe *probe;
    int socket;
} live = {.socket = -1};

static void launch(const char *scenario)
{
    int ends[2];
    close(live.socket); /* left open by a failed test, whose program now ends */
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    live.socket = ends[0];
    fcntl(live.socket, F_SETFD, FD_CLOEXEC);
    setsockopt(live.socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = TIMEOUT_S}, sizeof(struct timeval));

    g_autofree char *their_end = g_strdup_printf("%d", ends[1]);
    char *argv[] = {"patched_live", (char *)scenario, their_end, NULL};
    g_autoptr(GError) error = NULL;
    live.target = target_launch(argv, &error);
    if (!live.target || !target_start(live.target, &error))
        test_fail("cannot start the program: %s", error->message);
    close(ends[1]);
}

static const Function *find_function(Process *process, const char *symbol)
{
    process_refresh_map(process);
    EACH_ITEM (Mapping, mapping, process->space->mappings) {
        const Function *function = mapping->module ? module_function_named(mapping->module, symbol) : NULL;
        if (function)
            return function;
    }
    return NULL;
}

void live_start(const char *scenario, const char *function, bool timed)
{
    launch(scenario);
    live_receive();

    const Function *found = find_function(target_main_process(live.target), function);
    assert_non_null(found);
    g_autoptr(GError) error = NULL;
    live.patcher = patcher_new(live.target);
    live.probe = patcher_add_probe(live.patcher, found, timed, &error);
    if (!live.probe)
        test_fail("cannot probe %s: %s", function, error->message);
}

void live_send(uint64_t number)
{
    assert_int_equal(send(live.socket, &number, sizeof number, MSG_NOSIGNAL), sizeof number);
}

uint64_t live_receive(void)
{
    uint64_t number = 0;
    if (recv(live.socket, &number, sizeof number, 0) != sizeof number)
        test_fail("the program has died or hangs");
    return number;
}

bool live_try_probe(bool in)
{
    g_autoptr(GError) error = NULL;
    live.probe->is_wanted = in;
    if (patcher_apply(live.patcher, &error))
        return true;
    if (!error_is(error, SONDE_ERROR_BUSY))
        test_fail("cannot move the probe %s: %s", in ? "in" : "out", error->message);
    return false;
}

void live_set_probe(bool in)
{
    gint64 deadline_us = g_get_monotonic_time() + TIMEOUT_S * G_TIME_SPAN_SECOND;
    while (!live_try_probe(in)) {
        if (g_get_monotonic_time() > deadline_us)
            test_fail("the patcher is still busy after %d s", TIMEOUT_S);
        g_usleep(100);
    }
}

uint64_t live_probe_calls(void)
{
    patcher_collect(live.patcher);
    return live.probe->calls;
}

void live_finish(void)
{
    close(live.socket);
    live.socket = -1;
    assert_int_equal(target_wait(live.target), 0);
    patcher_free(live.patcher);
    target_free(live.target);
}
