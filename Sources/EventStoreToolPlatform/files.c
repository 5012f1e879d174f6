#define _GNU_SOURCE
#include "tool_files.h"

#include <sys/ioctl.h>
#include <sys/stat.h>

int formats_errno(void) { return errno; }

int formats_open(const char *path, int flags) { return open(path, flags | O_CLOEXEC, 0600); }

struct formats_status formats_status_of(int descriptor) {
    struct stat status;
    if (fstat(descriptor, &status) != 0) return (struct formats_status){0};
    mode_t mode = status.st_mode;
    return (struct formats_status){S_ISREG(mode), S_ISFIFO(mode), S_ISDIR(mode), status.st_size};
}

bool formats_is_special(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

int formats_unread_bytes(int descriptor) {
    int count = 0;
    ioctl(descriptor, FIONREAD, &count);
    return count;
}
