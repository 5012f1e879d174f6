#define _GNU_SOURCE
#include "EventStorePlatform.h"

#include <sched.h>
#include <signal.h>
#include <unistd.h>

int es_make_thread_key(pthread_key_t *key, void (*release)(void *)) { return -pthread_key_create(key, release); }

int es_start_thread(void *(*run)(void *), void *context) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, 8 << 20);

    // A thread starts with its maker's mask. A fault of its own must still reach the program's handler.
    sigset_t blocked, before;
    sigfillset(&blocked);
    const int faults[] = {SIGILL, SIGTRAP, SIGABRT, SIGFPE, SIGBUS, SIGSEGV, SIGSYS, SIGPROF};
    for (size_t index = 0; index < sizeof faults / sizeof *faults; index++) sigdelset(&blocked, faults[index]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_t thread;
    int failure = pthread_create(&thread, &attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    pthread_attr_destroy(&attributes);
    return -failure;
}

void es_after_fork(void (*reset)(void)) { pthread_atfork(NULL, NULL, reset); }

int es_core_count(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (int)count : 1;
}
