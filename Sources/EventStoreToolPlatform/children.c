#include "tool_children.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/prctl.h>
#endif

#ifdef __APPLE__
// Objective-C's runtime aborts a forked child that is the first to use a class, unless the program has this section.
// That abort would pass for a trap of the servers.
__attribute__((used, section("__DATA,__objc_fork_ok"))) static char allows_fork;
#endif

static const int trap_signals[] = {SIGILL, SIGTRAP, SIGABRT, SIGSEGV, SIGBUS, SIGFPE};
enum { trap_signal_count = sizeof trap_signals / sizeof *trap_signals };

bool replay_is_trap_signal(int signal) {
    for (int index = 0; index < trap_signal_count; index++) {
        if (trap_signals[index] == signal) return true;
    }
    return false;
}

static void become_child(int output) {
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    // The child would otherwise hold the parent's file locks, and the pipes of its other children.
    for (int number = STDERR_FILENO + 1; number < 1024; number++) close(number);

    // Shrinking traps hundreds of times, so a trap must cost no backtrace and no core file.
    for (int index = 0; index < trap_signal_count; index++) signal(trap_signals[index], SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
#ifdef __linux__
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
}

int replay_child_start(replay_child *child) {
    void *notes = mmap(NULL, sizeof(replay_notes), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    if (notes == MAP_FAILED) return errno;
    int ends[2];
    if (pipe(ends) != 0) {
        int code = errno;
        munmap(notes, sizeof(replay_notes));
        return code;
    }
    for (int index = 0; index < 2; index++) fcntl(ends[index], F_SETFD, FD_CLOEXEC);

    *child = (replay_child){.pid = fork(), .output = ends[0], .notes = notes};
    if (child->pid == 0) {
        become_child(ends[1]);
        return 0;
    }
    int code = child->pid < 0 ? errno : 0;
    close(ends[1]);
    if (code != 0) {
        close(ends[0]);
        munmap(notes, sizeof(replay_notes));
    }
    return code;
}

long replay_child_read(const replay_child *child, void *space, long count, int milliseconds) {
    while (true) {
        int ready = poll(&(struct pollfd){.fd = child->output, .events = POLLIN}, 1, milliseconds);
        if (ready == 0) return -1;
        long length = ready < 0 ? -1 : read(child->output, space, (size_t)count);
        if (length >= 0) return length;
        if (errno != EINTR) return 0;
    }
}

int replay_child_end(const replay_child *child, bool killing, replay_notes *notes) {
    if (killing) kill(child->pid, SIGKILL);
    int status = 0;
    while (waitpid(child->pid, &status, 0) < 0 && errno == EINTR) {}
    *notes = *child->notes;
    munmap(child->notes, sizeof(replay_notes));
    close(child->output);
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

void replay_child_exit(void) { _exit(0); }

static char **restart_arguments;

static void restart(int number) {
#ifdef __linux__
    execv("/proc/self/exe", restart_arguments);
#else
    execvp(restart_arguments[0], restart_arguments);
#endif
    raise(number);
}

void replay_restart_on_trap(char **arguments, const char *name, const char *value) {
    restart_arguments = arguments;
    setenv(name, value, 1);
    // A server that recurses without end leaves no stack for the handler.
    static char stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_handler = restart, .sa_flags = SA_ONSTACK | SA_NODEFER | SA_RESETHAND};
    for (int index = 0; index < trap_signal_count; index++) sigaction(trap_signals[index], &action, NULL);
}
