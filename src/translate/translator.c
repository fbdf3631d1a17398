#include "translate/translator.h"

#include "arch/x86_64/linking.h"
#include "base/scoped.h"
#include "target/program.h"
#include "translate/execs.h"
#include "translate/requester.h"
#include "translate/stops.h"

#include <sys/personality.h>

#define SURVEY_PERIOD_NS (100 * MILLISECONDS)
#define ASK_PERSONALITY 0xffffffff

struct Translator {
    Session *session;
    SharedStore *store;
    Atlas *atlas;
    Execs *execs;
    Diversion diversion;
    Adviser adviser;
};

static bool is_layout_fixed(void)
{
    int persona = personality(ASK_PERSONALITY);
    return persona >= 0 && persona & ADDR_NO_RANDOMIZE;
}

bool translator_fix_layout(void)
{
    personality((unsigned)personality(ASK_PERSONALITY) | ADDR_NO_RANDOMIZE);
    return is_layout_fixed();
}

static void note_machine(Draft *draft)
{
    static const char *const keys[][2] = {{"model name", "cpu_model"}, {"flags", "cpu_features"}};
    draft_set_integer(draft, "layout_fixed", is_layout_fixed());
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/cpuinfo", &text, NULL, NULL);
    for (size_t i = 0; text && i < G_N_ELEMENTS(keys); i++) {
        g_autofree char *start = g_strconcat("\n", keys[i][0], "\t", NULL);
        const char *line = strstr(text, start);
        const char *colon = line ? strchr(line, ':') : NULL;
        g_autofree char *value = colon ? g_strndup(colon + 1, strcspn(colon + 1, "\n")) : NULL;
        if (value)
            draft_set_text(draft, keys[i][1], g_strstrip(value));
    }
}

Translator *translator_new(Session *session, GBytes *runtime, GError **error)
{
    const char *lack = translator_lacks();
    if (lack) {
        fail(error, SONDE_ERROR_DECLINED, "this machine lacks %s, so programs can't be translated; try: sonde record",
             lack);
        return NULL;
    }
    SharedStore *store = shared_store_open(runtime, error);
    if (!store)
        return NULL;
    note_machine(session->draft);
    Translator *translator = g_new(Translator, 1);
    *translator = (Translator){session, store, .atlas = atlas_new(target_modules(session->target))};
    return translator;
}

void translator_free(Translator *translator)
{
    atlas_free(translator->atlas);
    shared_store_free(translator->store);
    g_free(translator);
}

const Atlas *translator_atlas(const Translator *translator)
{
    return translator->atlas;
}

int translator_store_fd(const Translator *translator)
{
    return shared_store_fd(translator->store);
}

void translator_divert(Translator *translator, Diversion diversion)
{
    translator->diversion = diversion;
}

void translator_consult(Translator *translator, Adviser adviser)
{
    translator->adviser = adviser;
}

static StoreRef advise(const Translator *translator, const Request *request)
{
    const Function *function = atlas_function(translator->atlas, request->module, request->function);
    return function && translator->adviser.advise ? translator->adviser.advise(function, translator->adviser.data) : 0;
}

static void serve(Translator *translator, Request *shared)
{
    const Request request = *shared;
    pid_t tid = request.kind == REQUEST_TOOL ? 0 : requester_find(&request, (uintptr_t)shared);
    if (request.kind == REQUEST_MAPPING && tid)
        shared->mapping = atlas_describe(translator->atlas, tid, request.addr);
    else if (request.kind == REQUEST_EXEC)
        shared->is_followed = execs_follow(translator->execs, tid, &request);
    else if (request.kind == REQUEST_SPAWN)
        shared->is_followed = execs_follow_child(translator->execs, tid);
    else if (request.kind == REQUEST_LET_GO)
        execs_let_go(translator->execs, tid);
    else if (request.kind == REQUEST_TOOL)
        shared->answer = advise(translator, &request);
    else if (request.kind == REQUEST_STOP)
        stop_note(translator->session, translator->atlas, tid, &request);
    shared_store_answer(shared);
}

static void serve_requests(Translator *translator)
{
    execs_attend(translator->execs);
    StoreRef next = shared_store_take_requests(translator->store);
    Request *request;
    for (uint64_t left = store_most_items(sizeof *request);
         left > 0 && (request = store_checked_ref(next, sizeof *request)); left--) {
        next = request->next;
        serve(translator, request);
    }
}

static bool start(Translator *translator, GError **error)
{
    Session *session = translator->session;
    const char *path = target_path(session->target);
    if (program_is_privileged(path))
        return fail(error, SONDE_ERROR_DECLINED,
                    "%s raises its privileges, which it can't under a translator; run sonde as root, or on a copy",
                    path);
    Tracee *held;
    session_begin(session, 0);
    if (!target_start_held(session->target, &held, error)) {
        g_prefix_error(error, "%s",
                       error_is(*error, SONDE_ERROR_FAILED) ? "translating needs ptrace (see sonde doctor): " : "");
        return false;
    }
    g_autoptr(GError) cause = NULL;
    bool is_implanted =
        held && implant_runtime(translator->store, translator->diversion, held->thread.tid, NULL, &cause);
    if (!is_implanted)
        kill(target_pid(session->target), SIGKILL);
    if (held)
        tracee_release(held);
    return is_implanted || fail(error, SONDE_ERROR_DECLINED, "cannot translate %s: %s", path,
                                cause ? cause->message : "it was stopped or killed as it started");
}

static void note_differences(Session *session)
{
    if (STORE_HEADER->has_unnamed_code)
        draft_add_skipped(session->draft, "some names",
                          "a process's map could not be read, so the code that it first ran after that is [jit]");
    if (STORE_HEADER->has_lifted_limit)
        draft_add_skipped(session->draft, "a limit on memory",
                          "the program set one, which was not enforced: the translator would have used it up");
    if (target_wait(session->target) == STATUS_SIGNAL_BASE + SIGSYS)
        draft_add_skipped(session->draft, "the rest of the run",
                          "a seccomp filter ended it, and may have refused one of the translator's own system calls");
}

static void note_survivors(Session *session)
{
    target_survey_now(session->target);
    EACH_POINTER (Process, process, target_processes(session->target)) {
        g_autofree char *what = g_strdup_printf("process %d", process->pid);
        draft_add_skipped(session->draft, what, "it outlived the command, and its counts end there");
    }
}

bool translator_run(Translator *translator, char *(*describe_progress)(void), GError **error)
{
    Session *session = translator->session;
    if (!start(translator, error))
        return false;
    translator->execs = execs_new(translator->store, translator->diversion, session->draft);
    while (session_sleep(session, session_now_ns(session) + SURVEY_PERIOD_NS,
                         shared_store_doorbell_fd(translator->store))) {
        serve_requests(translator);
        g_autofree char *news = session_wants_progress(session) ? describe_progress() : NULL;
        if (news)
            session_show_progress(session, "%s", news);
    }
    note_differences(session);
    shared_store_stop_listening(translator->store);
    execs_free(g_steal_pointer(&translator->execs));
    note_survivors(session);
    return true;
}
