// The C library's processes, terminals and signals. The command-line code imports this instead of Glibc or Darwin, and
// so is the same on every system. The functions here stand in for what differs, or what Swift cannot call.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

// MARK: The process

/// Fills any of stdin, stdout and stderr that the caller closed. Otherwise a store's file could get that number, and
/// messages would be written into it. Writing to the stand-in fails, as it would have.
void process_reserve_standard_descriptors(void);

/// By default glibc hands freed memory straight back to the kernel, so a scan would fault each buffer in anew.
void process_keep_freed_memory(void);

/// Runs a program from the path to its end, with `input` as its stdin. Returns 0, or the `errno` of why it did not start.
/// `status` is then its exit code, or 128 plus the signal that ended it.
int process_run(char *const arguments[], char *const environment[], const void *input, size_t count, int *status);

/// `environ`, which ends with a null pointer.
char *const *process_environment(void);

// MARK: Terminals

struct process_terminal_size {
    int columns, rows;
};

/// Zeros if the descriptor is no terminal, or one that does not say.
struct process_terminal_size process_terminal_size_of(int descriptor);

/// Asks at the process's terminal, and does not echo. The answer is valid until the next call. Null if there is none.
char *process_ask_secret(const char *prompt);

// MARK: Signals

void process_ignore_signal(int number);

/// Gives a signal its default action.
void process_reset_signal(int number);

/// Makes the pipe for `process_forward_signal`, and returns the end to read from. Call it once.
int process_open_signal_pipe(void);

/// From now on, each such signal writes its number to the pipe, as one byte.
void process_forward_signal(int number);

/// Writes to the pipe as if the signal had come.
void process_note_signal(int number);

/// From now on the first SIGINT or SIGTERM only makes the returned descriptor readable. Call it once.
int process_watch_interruptions(void);

/// Raises that signal again, if one has come.
void process_raise_interruption(void);

/// Calls `clean_up` on any signal that would end the process, crashes included. The signal then takes its former course.
void process_on_fatal_signals(void (*clean_up)(void));
