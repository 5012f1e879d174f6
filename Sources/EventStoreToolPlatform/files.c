#define _GNU_SOURCE
#include "tool_files.h"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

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

bool formats_is_same_file(const char *first, const char *second) {
    struct stat one, other;
    return stat(first, &one) == 0 && stat(second, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

int formats_share_like(int descriptor, const char *path) {
    struct stat earlier;
    if (stat(path, &earlier) == 0) {
        // Without the earlier group, that group's rights must not go to another.
        bool has_group = fchown(descriptor, (uid_t)-1, earlier.st_gid) == 0;
        return fchmod(descriptor, earlier.st_mode & (has_group ? 0666 : 0606));
    }
    mode_t mask = umask(0077);
    umask(mask);
    return fchmod(descriptor, 0666 & ~mask);
}

int formats_unread_bytes(int descriptor) {
    int count = 0;
    ioctl(descriptor, FIONREAD, &count);
    return count;
}
