#include "probe/doorbell.h"

#include <errno.h>
#include <glib.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REQUEST_TO_STOP UINT32_MAX

struct Doorbell {
    Gate *gate;
    int event_fd;
    GThread *listener;
    sem_t is_ready;
    int is_stopping;
};

static void set_request(Gate *gate, uint32_t request)
{
    __atomic_store_n(&gate->request, request, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, &gate->request, FUTEX_WAKE, INT_MAX);
}

static void hold_owner_mutex(Gate *gate)
{
    _Static_assert(sizeof(pthread_mutex_t) <= sizeof gate->owner_mutex, "the mutex has to fit");
    pthread_mutex_t *mutex = (pthread_mutex_t *)gate->owner_mutex;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutex_lock(mutex);
}

/* The mutex is never unlocked: this thread's end marks it, as sonde's death would. */
static void *listen_at_gate(void *data)
{
    Doorbell *doorbell = data;
    Gate *gate = doorbell->gate;
    hold_owner_mutex(gate);
    sem_post(&doorbell->is_ready);
    for (;;) {
        uint32_t request = __atomic_load_n(&gate->request, __ATOMIC_SEQ_CST);
        if (g_atomic_int_get(&doorbell->is_stopping))
            return NULL;
        if (request)
            eventfd_write(doorbell->event_fd, 1);
        syscall(SYS_futex, &gate->request, FUTEX_WAIT, request, NULL);
    }
}

Doorbell *doorbell_new(Gate *gate, int event_fd)
{
    Doorbell *doorbell = g_new(Doorbell, 1);
    *doorbell = (Doorbell){.gate = gate, .event_fd = event_fd};
    sem_init(&doorbell->is_ready, false, 0);
    doorbell->listener = g_thread_try_new("doorbell", listen_at_gate, doorbell, NULL);
    /* Until it holds the mutex, a thread at the gate would not notice our death. */
    if (doorbell->listener)
        TEMP_FAILURE_RETRY(sem_wait(&doorbell->is_ready));
    return doorbell;
}

void doorbell_free(Doorbell *doorbell)
{
    doorbell_open_gate(doorbell, false);
    g_atomic_int_set(&doorbell->is_stopping, true);
    set_request(doorbell->gate, REQUEST_TO_STOP);
    if (doorbell->listener)
        g_thread_join(doorbell->listener);
    doorbell_admit(doorbell);
    g_free(doorbell);
}

void doorbell_open_gate(const Doorbell *doorbell, bool open)
{
    __atomic_store_n(&doorbell->gate->is_open, open && doorbell->listener, __ATOMIC_SEQ_CST);
}

bool doorbell_gate_is_open(const Doorbell *doorbell)
{
    return __atomic_load_n(&doorbell->gate->is_open, __ATOMIC_SEQ_CST);
}

bool doorbell_visitor(const Doorbell *doorbell, pid_t *tid, GateKind *kind)
{
    uint32_t request = __atomic_load_n(&doorbell->gate->request, __ATOMIC_SEQ_CST);
    *tid = (pid_t)(request & ((1U << GATE_KIND_SHIFT) - 1));
    *kind = (GateKind)(request >> GATE_KIND_SHIFT);
    return request != 0;
}

void doorbell_admit(const Doorbell *doorbell)
{
    set_request(doorbell->gate, 0);
}
