#include "EventStoreOpenSSL.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

bool es_crypto_randomize(void *bytes, size_t size) { return getentropy(bytes, size) == 0; }

long es_crypto_read_file(const char *path, void *bytes, size_t capacity) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return -errno;
    long filled = 0;
    while (filled >= 0 && (size_t)filled < capacity) {
        long count = read(file, (char *)bytes + filled, capacity - (size_t)filled);
        if (count == 0) break;
        if (count > 0) filled += count;
        else if (errno != EINTR) filled = -errno;
    }
    close(file);
    return filled;
}

// A Mac's `fsync` leaves the bytes in the drive's cache.
static bool sync_fully(int file) {
#ifdef F_FULLFSYNC
    if (fcntl(file, F_FULLFSYNC) == 0) return true;
#endif
    return fsync(file) == 0;
}

int es_crypto_write_new_file(const char *path, const char *folder, const void *bytes, size_t size) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) return -errno;
    // A short write of so few bytes means a full disk.
    errno = ENOSPC;
    int directory = -1;
    bool is_durable = write(file, bytes, size) == (ssize_t)size && sync_fully(file) &&
                      (directory = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0 && sync_fully(directory);
    int result = is_durable ? 0 : -errno;
    if (!is_durable) unlink(path);
    if (directory >= 0) close(directory);
    close(file);
    return result;
}
