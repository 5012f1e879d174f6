#include "EventStoreLibpq.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>

bool es_libpq_load(struct es_libpq *calls) {
    // It is never unloaded.
    const char *names[] = {"libpq.so.5", "libpq.5.dylib", "/opt/homebrew/opt/libpq/lib/libpq.5.dylib"};
    void *library = NULL;
    for (size_t index = 0; !library && index < sizeof names / sizeof *names; index++) {
        library = dlopen(names[index], RTLD_LAZY | RTLD_LOCAL);
    }
    if (!library) return false;
#define FIND(name) \
    if (!(calls->name = dlsym(library, #name))) return false;
    ES_EACH_LIBPQ_CALL(FIND)
    return true;
}

bool es_libpq_wait(int socket, bool or_writable, int milliseconds) {
    struct pollfd wanted = {.fd = socket, .events = POLLIN | (or_writable ? POLLOUT : 0)};
    int count;
    while ((count = poll(&wanted, 1, milliseconds)) < 0 && errno == EINTR) {}
    return count > 0;
}

int es_libpq_copy_socket(int socket) { return fcntl(socket, F_DUPFD_CLOEXEC, 0); }
