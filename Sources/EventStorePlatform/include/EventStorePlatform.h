// All that the engine asks of the operating system, in one form for Linux and Darwin.
//
// A call that can fail returns the negated errno, and is tried again if a signal interrupts it.
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// Files. No descriptor is 0, 1 or 2, so a program started with stdout closed cannot print into a segment.

struct es_status {
    int64_t size;
    uint64_t links, inode, device;
};

int es_open(const char *path, bool write);
int es_open_directory(const char *path);
void es_close(int file);
int64_t es_read(int file, void *bytes, size_t count, int64_t offset);
int64_t es_write(int file, const void *bytes, size_t count, int64_t offset);
int es_truncate(int file, int64_t size);
/// Makes a file's bytes and size, or a directory's names, survive a power cut.
int es_sync(int file, bool is_directory);
int es_get_status(int file, struct es_status *status);
/// Returns 1 if it took the exclusive lock, and 0 if another open file has it.
int es_try_lock(int file);
void es_unlock(int file);

/// Calls `visit` with each name but "." and "..".
int es_list(const char *path, void *context, void (*visit)(void *context, const char *name));
int es_rename(const char *path, const char *destination);
int es_remove(const char *path);
/// The caller frees `*path`.
int es_get_working_directory(char **path);
/// The size that a new file in the directory can reach, by the free room and by the process's limit on file size.
int64_t es_get_room(const char *directory);

// Making files and directories.

/// Who may use a file.
struct es_access {
    uint32_t owner, group, mode;
};

int es_get_access(const char *path, struct es_access *access);
/// Opens a file for writing, and makes it if it is missing: with `access`, or if that is null, private to the caller.
///
/// The name never leads to a file that still lacks its access. Until it has that, it is called `interim`.
int es_create(const char *path, const struct es_access *access, const char *interim);
/// Makes a directory in the same way. Whoever `access` lets read may also enter.
int es_make_directory(const char *path, const struct es_access *access, const char *interim);

// Watching, by inotify or kqueue. Neither costs anything while idle.

/// Returns a descriptor that becomes readable once a writer has changed the directory or its file `signpost`.
/// `state` is two numbers for the watch to keep until it ends.
int es_watch(const char *directory, const char *signpost, int state[2]);
/// Takes the pending reports, so that the descriptor is no longer readable.
void es_watch_drain(int watch, const char *signpost, int state[2]);
void es_watch_end(int watch, int state[2]);

// The machine.

/// Copies text that differs after each restart of the machine, and returns its length.
int es_get_boot_id(char *text, size_t capacity);
/// Copies the machine's name, and returns its length.
int es_get_host_name(char *text, size_t capacity);
/// Calls `visit` with bytes that tell this build of each program and library in the process from any other build of it.
void es_visit_builds(void *context, void (*visit)(void *context, const void *bytes, size_t count));
void es_sleep(int64_t microseconds);
void es_write_to_standard_error(const char *text);

/// Zeroed memory, of which only the pages that are touched cost anything. Null if there is none.
/// Memory that will be touched all over is `dense`. Where the system can, it gets large pages, or else all its
/// pages at once.
void *es_allocate_zeroed(size_t size, bool dense);
void es_free_zeroed(void *memory, size_t size);

/// Writes zeros that no compiler leaves out, even just before the memory is freed.
static inline void es_wipe(void *memory, size_t size) {
    for (size_t offset = 0; offset < size; offset++) ((volatile char *)memory)[offset] = 0;
}

/// Asks the processor to bring memory into its cache, and does not wait. Any address is safe.
static inline void es_prefetch(const void *memory, size_t size) {
    for (size_t offset = 0; offset < size; offset += 64) __builtin_prefetch((const char *)memory + offset);
}

/// `memmem`, which glibc declares only on request.
bool es_holds(const void *text, size_t size, const void *piece, size_t piece_size);

/// Makes a key for a thread-local value, which is passed to `release` when its thread ends.
int es_make_thread_key(pthread_key_t *key, void (*release)(void *value));

// Threads.

/// Starts a thread that nobody joins. It has a stack of 8 MiB, and leaves signals to the program's own threads.
int es_start_thread(void *(*run)(void *context), void *context);
/// Has `reset` called in the child of each fork, where no other thread lives on.
void es_after_fork(void (*reset)(void));
/// How many cores the process may use.
int es_core_count(void);
