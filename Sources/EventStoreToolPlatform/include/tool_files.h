// The C library, as EventFormats sees it. Its Swift imports this instead of Glibc or Darwin, and so is the same on
// every system. The functions here stand in for what differs, or what Swift cannot call.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// MARK: Files

/// `errno`, which is a macro.
int formats_errno(void);

/// `open`, closed on exec. A new file is private to its owner.
int formats_open(const char *path, int flags);

struct formats_status {
    bool is_file, is_pipe, is_folder;
    int64_t size;
};

/// What `fstat` says. All is false if it fails.
struct formats_status formats_status_of(int descriptor);

/// Whether something other than a regular file is at `path`. A link is not followed.
bool formats_is_special(const char *path);

/// Whether both paths exist and lead to one file.
bool formats_is_same_file(const char *first, const char *second);

/// Lets those read a new file who may read the one at `path`, or whom the umask allows if there is none. Returns 0 or -1.
int formats_share_like(int descriptor, const char *path);

/// What has been written to a pipe or typed at a terminal, and not yet read.
int formats_unread_bytes(int descriptor);

// MARK: Text

/// `strptime`, which glibc declares only on request.
const char *formats_strptime(const char *text, const char *format, struct tm *fields);

/// `wcwidth` in a UTF-8 locale, whichever the user has. It is -1 for a character that the C library does not know.
int formats_character_width(uint32_t scalar);

/// `regcomp` for an extended expression over UTF-8. If it fails, the result is null and `reason` says why.
struct formats_pattern *formats_pattern_compile(const char *source, void *reason, size_t reason_size);

/// `regexec` on text that need not end in a zero.
bool formats_pattern_occurs(const struct formats_pattern *pattern, const void *text, size_t count);

void formats_pattern_free(struct formats_pattern *pattern);
