#define _GNU_SOURCE
#include "tool_process.h"

#include <spawn.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

extern char **environ;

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

static int interruption_notice = -1;
static volatile sig_atomic_t interruption;

static void note_interruption(int number) {
    int interrupted = errno;
    interruption = number;
    process_reset_signal(SIGINT);
    process_reset_signal(SIGTERM);
    (void)!write(interruption_notice, "", 1);
    errno = interrupted;
}

int process_watch_interruptions(void) {
    int ends[2];
    if (pipe(ends) != 0) return -1;
    for (int index = 0; index < 2; index++) fcntl(ends[index], F_SETFD, FD_CLOEXEC);
    interruption_notice = ends[1];
    // A shell has its background jobs ignore SIGINT.
    struct sigaction former;
    sigaction(SIGINT, NULL, &former);
    if (former.sa_handler != SIG_IGN) handle(SIGINT, note_interruption);
    handle(SIGTERM, note_interruption);
    return ends[0];
}

void process_raise_interruption(void) {
    if (interruption) raise(interruption);
}

int process_run(char *const arguments[], char *const environment[], const void *input, size_t count, int *status) {
    int ends[2];
    if (pipe(ends) != 0) return errno;
    for (int index = 0; index < 2; index++) fcntl(ends[index], F_SETFD, FD_CLOEXEC);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);

    // The program is to meet neither the signals that this one ignores, nor those that this thread blocks.
    sigset_t signals;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    posix_spawnattr_setsigdefault(&attributes, &signals);

    pid_t child;
    int error = posix_spawnp(&child, arguments[0], &actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[0]);
    // A program that does not read its input ends this with EPIPE.
    for (size_t sent = 0; error == 0 && sent < count;) {
        ssize_t length = write(ends[1], (const char *)input + sent, count - sent);
        if (length < 0 && errno != EINTR) break;
        if (length > 0) sent += (size_t)length;
    }
    close(ends[1]);
    if (error != 0) return error;
    int ending;
    while (waitpid(child, &ending, 0) < 0) {
        if (errno != EINTR) return errno;
    }
    *status = WIFSIGNALED(ending) ? 128 + WTERMSIG(ending) : WEXITSTATUS(ending);
    return 0;
}

char *const *process_environment(void) { return environ; }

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

char *process_ask_secret(const char *prompt) {
    // Without a terminal, `getpass` would take a line of stdin, which may be the command's data.
    int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (terminal < 0) return NULL;
    close(terminal);
    return getpass(prompt);
}
