#define _GNU_SOURCE
#include "tool_process.h"

#include <stddef.h>
#include <sys/ioctl.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

void process_reserve_standard_descriptors(void) {
    for (int number = 0; number <= 2; number++) {
        if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDONLY);
    }
}

void process_keep_freed_memory(void) {
#ifdef __GLIBC__
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
#endif
}

struct process_terminal_size process_terminal_size_of(int descriptor) {
    struct winsize size = {0};
    ioctl(descriptor, TIOCGWINSZ, &size);
    return (struct process_terminal_size){size.ws_col, size.ws_row};
}

static void handle(int number, void (*handler)(int)) {
    // Interrupted calls restart, and the handler can run after a stack overflow.
    struct sigaction action = {.sa_flags = SA_RESTART | SA_ONSTACK};
    action.sa_handler = handler;
    sigaction(number, &action, NULL);
}

void process_ignore_signal(int number) { handle(number, SIG_IGN); }

void process_reset_signal(int number) { handle(number, SIG_DFL); }

static int signal_pipe[2] = {-1, -1};

int process_open_signal_pipe(void) {
    if (pipe(signal_pipe) == 0) fcntl(signal_pipe[1], F_SETFL, O_NONBLOCK);
    return signal_pipe[0];
}

void process_forward_signal(int number) { handle(number, process_note_signal); }

void process_note_signal(int number) {
    int interrupted = errno;
    unsigned char byte = (unsigned char)number;
    (void)!write(signal_pipe[1], &byte, 1);
    errno = interrupted;
}

static void (*fatal_clean_up)(void);
static struct sigaction former_actions[NSIG];

static void clean_up_and_raise(int number) {
    fatal_clean_up();
    sigaction(number, &former_actions[number], NULL);
    raise(number);
}

void process_on_fatal_signals(void (*clean_up)(void)) {
    static const int fatal[] = {SIGHUP, SIGINT,  SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU,
                                SIGILL, SIGTRAP, SIGABRT, SIGBUS,  SIGFPE,  SIGSEGV, SIGSYS};
    fatal_clean_up = clean_up;
    for (size_t index = 0; index < sizeof fatal / sizeof *fatal; index++) {
        int number = fatal[index];
        sigaction(number, NULL, &former_actions[number]);
        if (former_actions[number].sa_handler != SIG_IGN) handle(number, clean_up_and_raise);
    }
}
