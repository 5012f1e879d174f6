#include "TodologHTTP.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// From curl/curl.h. The numbers are part of libcurl's stable ABI.
enum {
    CURLOPT_NOSIGNAL = 99,
    CURLOPT_TIMEOUT_MS = 155,
    CURLOPT_WRITEDATA = 10001,
    CURLOPT_URL = 10002,
    CURLOPT_POSTFIELDS = 10015,
    CURLOPT_HTTPHEADER = 10023,
    CURLOPT_CAINFO = 10065,
    CURLOPT_WRITEFUNCTION = 20011,
    CURLOPT_POSTFIELDSIZE_LARGE = 30120,
    CURLINFO_RESPONSE_CODE = 0x200000 + 2,
    CURLINFO_RETRY_AFTER = 0x600000 + 57,
};

struct http_client {
    void *(*init)(void);
    int (*setopt)(void *handle, int option, ...);
    int (*perform)(void *handle);
    int (*getinfo)(void *handle, int info, ...);
    const char *(*strerror)(int code);
    void (*cleanup)(void *handle);
    void *(*list_append)(void *list, const char *text);
    void (*list_free)(void *list);

    void *handle;
    void *headers;
    char answer[1024];
    size_t answer_length;
};

// The library is never unloaded, since its TLS code leaves handlers to run at exit.
static bool load(http_client *client) {
    const char *names[] = {"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl.4.dylib"};
    void *library = NULL;
    for (size_t index = 0; !library && index < sizeof names / sizeof *names; index++) {
        library = dlopen(names[index], RTLD_LAZY | RTLD_LOCAL);
    }
    return library && (client->init = dlsym(library, "curl_easy_init")) &&
           (client->setopt = dlsym(library, "curl_easy_setopt")) &&
           (client->perform = dlsym(library, "curl_easy_perform")) &&
           (client->getinfo = dlsym(library, "curl_easy_getinfo")) &&
           (client->strerror = dlsym(library, "curl_easy_strerror")) &&
           (client->cleanup = dlsym(library, "curl_easy_cleanup")) &&
           (client->list_append = dlsym(library, "curl_slist_append")) &&
           (client->list_free = dlsym(library, "curl_slist_free_all"));
}

static size_t keep_start(char *bytes, size_t size, size_t count, void *context) {
    http_client *client = context;
    size_t room = sizeof client->answer - client->answer_length;
    size_t kept = size * count < room ? size * count : room;
    memcpy(client->answer + client->answer_length, bytes, kept);
    client->answer_length += kept;
    return size * count;
}

http_client *http_open(const char *url, long timeout_milliseconds, const char *authorities) {
    http_client *client = calloc(1, sizeof *client);
    if (!client || !load(client) || !(client->handle = client->init())) {
        free(client);
        return NULL;
    }
    if (client->setopt(client->handle, CURLOPT_URL, url) || client->setopt(client->handle, CURLOPT_NOSIGNAL, 1L) ||
        client->setopt(client->handle, CURLOPT_TIMEOUT_MS, timeout_milliseconds) ||
        client->setopt(client->handle, CURLOPT_WRITEFUNCTION, keep_start) ||
        client->setopt(client->handle, CURLOPT_WRITEDATA, client) ||
        (authorities && client->setopt(client->handle, CURLOPT_CAINFO, authorities))) {
        http_close(client);
        return NULL;
    }
    return client;
}

bool http_add_header(http_client *client, const char *line) {
    void *headers = client->list_append(client->headers, line);
    if (!headers) return false;
    client->headers = headers;
    return client->setopt(client->handle, CURLOPT_HTTPHEADER, headers) == 0;
}

http_result http_post(http_client *client, const void *body, size_t length) {
    client->setopt(client->handle, CURLOPT_POSTFIELDSIZE_LARGE, (int64_t)length);
    client->setopt(client->handle, CURLOPT_POSTFIELDS, body);
    client->answer_length = 0;
    int error = client->perform(client->handle);

    long status = 0;
    int64_t retry_after = 0;
    client->getinfo(client->handle, CURLINFO_RESPONSE_CODE, &status);
    client->getinfo(client->handle, CURLINFO_RETRY_AFTER, &retry_after);
    return (http_result){error, client->strerror(error), status, retry_after, client->answer, client->answer_length};
}

void http_close(http_client *client) {
    client->cleanup(client->handle);
    client->list_free(client->headers);
    free(client);
}
