// HTTP POST through the system's libcurl, which is loaded on first use.
//
// Linking it would slow the start of every command and make its headers a build requirement. This is C because Swift
// cannot call libcurl's variadic functions.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#pragma clang assume_nonnull begin

typedef struct http_client http_client;

typedef struct {
    /// libcurl's CURLcode, which is 0 if an answer came.
    int error;
    /// The error in words. It never holds the URL or a header.
    const char *reason;
    long status;
    /// 0 if the answer did not say.
    long long retry_after_seconds;
    /// The start of the answer's body, valid until the next request.
    const void *body;
    size_t body_length;
} http_result;

/// Returns NULL if libcurl cannot be loaded. The client checks certificates and follows no redirect.
///
/// `authorities` names a file of certificates to trust in place of the system's.
http_client *_Nullable http_open(const char *url, long timeout_milliseconds, const char *_Nullable authorities);

/// Adds a line such as "Accept: text/plain" to every request. Returns false if there is no memory for it.
bool http_add_header(http_client *client, const char *line);

/// Blocks until the answer is complete.
http_result http_post(http_client *client, const void *_Nullable body, size_t length);

void http_close(http_client *client);

#pragma clang assume_nonnull end
