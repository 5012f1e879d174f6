// The system calls that let a program outlive a trap in an app's servers. Swift can neither fork nor handle a signal.
#pragma once

#include <stdbool.h>

/// Memory that a child writes and its parent reads.
typedef struct {
    /// Counts the steps that the child has begun, which shows that it is not stuck.
    long steps;
    /// What the child is working on.
    long place;
    /// Zero until the child has finished.
    long answer;
    /// How many bytes at the end of its output are its result.
    long result_size;
} replay_notes;

typedef struct {
    int pid;
    /// The end of a pipe that brings the child's stdout and stderr.
    int output;
    replay_notes *_Nullable notes;
} replay_child;

/// Forks. Returns 0 or an `errno`. In the child, `pid` is 0.
int replay_child_start(replay_child *_Nonnull child);

/// Reads what the child printed. Returns 0 once it has ended, and -1 if nothing came in time.
long replay_child_read(const replay_child *_Nonnull child, void *_Nonnull space, long count, int milliseconds);

/// Waits for the child, copies its notes and frees it. Returns the signal that ended it, or 0.
int replay_child_end(const replay_child *_Nonnull child, bool killing, replay_notes *_Nonnull notes);

/// In the child: ends it without the exit handlers, which belong to the parent.
_Noreturn void replay_child_exit(void);

/// From now on a trap starts this program again, with the same arguments and with `name=value` in its environment.
void replay_restart_on_trap(
    char *_Nullable *_Nonnull arguments, const char *_Nonnull name, const char *_Nonnull value);

/// Whether a program raises this signal by its own fault, as opposed to being stopped from outside.
bool replay_is_trap_signal(int signal);
