// The few calls of OpenSSL 3's libcrypto that encryption needs, and the system calls for randomness and key files.
//
// The library is loaded on first use, so that a program which has no key starts no slower for it.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma clang assume_nonnull begin

enum { es_crypto_key_size = 32, es_crypto_nonce_size = 12, es_crypto_tag_size = 16 };

/// Call it once, before the others. False if libcrypto is missing, or lacks AES-256-GCM or HKDF.
bool es_crypto_load(void);

/// HKDF with SHA-256. It fails only for want of memory.
bool es_crypto_derive(const void *secret, size_t secret_size, const void *_Nullable salt, size_t salt_size, const char *purpose,
                      void *key);

/// scrypt with N = 2^`cost`, r = 8 and p = 1. It fails only for want of memory.
bool es_crypto_stretch(const void *passphrase, size_t size, const void *salt, size_t salt_size, int cost, void *key);

/// AES-256-GCM under one key, for one thread at a time.
typedef struct es_crypto_cipher es_crypto_cipher;

es_crypto_cipher *_Nullable es_crypto_cipher_make(const void *key);
/// Wipes the key too.
void es_crypto_cipher_free(es_crypto_cipher *cipher);

/// Writes `size` bytes and then the tag.
bool es_crypto_encrypt(es_crypto_cipher *cipher, const void *nonce, const void *_Nullable context, size_t context_size,
                       const void *_Nullable text, size_t size, void *stored);

/// Reads `size` bytes and then the tag. If that does not fit, it returns false and leaves zeros in `text`.
bool es_crypto_decrypt(es_crypto_cipher *cipher, const void *nonce, const void *_Nullable context, size_t context_size,
                       const void *stored, size_t size, void *_Nullable text);

/// From the kernel, which keeps no state that a fork or a restored snapshot of this process could repeat.
bool es_crypto_randomize(void *bytes, size_t size);

/// Reads up to `capacity` bytes of a file or a pipe. Returns their number, or the negated `errno`.
long es_crypto_read_file(const char *path, void *bytes, size_t capacity);

/// Makes a file that only its owner can read, and syncs it and its folder. Returns 0, or the negated `errno`.
int es_crypto_write_new_file(const char *path, const char *folder, const void *bytes, size_t size);

#pragma clang assume_nonnull end
