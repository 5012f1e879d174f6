#define _GNU_SOURCE
#include "EventStorePlatform.h"
#include "retry.h"

#include <sys/mman.h>
#include <unistd.h>
#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

int es_get_boot_id(char *text, size_t capacity) {
#ifdef __APPLE__
    return sysctlbyname("kern.bootsessionuuid", text, &capacity, NULL, 0) == 0 ? (int)capacity : -errno;
#else
    int file = es_open("/proc/sys/kernel/random/boot_id", false);
    if (file < 0) return file;
    int count = (int)es_read(file, text, capacity < 36 ? capacity : 36, 0);
    close(file);
    return count;
#endif
}

int es_get_host_name(char *text, size_t capacity) { return gethostname(text, capacity) == 0 ? (int)strnlen(text, capacity) : -errno; }
void es_sleep(int64_t microseconds) { usleep((useconds_t)microseconds); }
void es_write_to_standard_error(const char *text) { (void)RETRY(write(STDERR_FILENO, text, strlen(text))); }

bool es_holds(const void *text, size_t size, const void *piece, size_t piece_size) {
    return memmem(text, size, piece, piece_size) != NULL;
}

enum { LARGE_PAGE = 2 << 20 };

// calloc may clear all that it hands out, where the kernel clears a page when it is first touched.
static bool is_mapped(size_t size) { return size >= 16384; }

void *es_allocate_zeroed(size_t size, bool dense) {
    if (!is_mapped(size)) return calloc(size ? size : 1, 1);
    int flags = MAP_PRIVATE | MAP_ANON;
#ifdef MAP_POPULATE
    if (dense && size < LARGE_PAGE) flags |= MAP_POPULATE;
#endif
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (memory == MAP_FAILED) return NULL;
#ifdef MADV_HUGEPAGE
    if (dense && size >= LARGE_PAGE) madvise(memory, size, MADV_HUGEPAGE);
#else
    (void)dense;
#endif
    return memory;
}

void es_free_zeroed(void *memory, size_t size) {
    if (is_mapped(size)) munmap(memory, size);
    else free(memory);
}
