#include "EventStoreOpenSSL.h"

#include <dlfcn.h>
#include <limits.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <string.h>

#define EACH_CALL(X)                                                                                         \
    X(EVP_CIPHER_fetch) X(EVP_CIPHER_CTX_new) X(EVP_CIPHER_CTX_free) X(EVP_CIPHER_CTX_ctrl) X(EVP_CipherInit_ex) \
    X(EVP_CipherUpdate) X(EVP_CipherFinal_ex) X(EVP_KDF_fetch) X(EVP_KDF_CTX_new) X(EVP_KDF_CTX_free)        \
    X(EVP_KDF_derive) X(EVP_PBE_scrypt) X(OPENSSL_init_crypto)

#define DECLARE(name) __typeof__(name) *name;
static struct {
    EACH_CALL(DECLARE)
    EVP_CIPHER *gcm;
    EVP_KDF *hkdf;
} crypto;

bool es_crypto_load(void) {
    // It is never unloaded. A Mac's own libcrypto has no version in its name, and ends the process that loads it.
    const char *names[] = {"libcrypto.so.3", "libcrypto.3.dylib", "/opt/homebrew/lib/libcrypto.3.dylib"};
    void *library = NULL;
    for (size_t index = 0; !library && index < sizeof names / sizeof *names; index++) {
        library = dlopen(names[index], RTLD_LAZY | RTLD_LOCAL);
    }
    if (!library) return false;
#define FIND(name) \
    if (!(crypto.name = dlsym(library, #name))) return false;
    EACH_CALL(FIND)
    // By default it frees itself as the process exits, under any thread that is still encrypting.
    if (crypto.OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL) != 1) return false;
    crypto.gcm = crypto.EVP_CIPHER_fetch(NULL, "AES-256-GCM", NULL);
    crypto.hkdf = crypto.EVP_KDF_fetch(NULL, "HKDF", NULL);
    return crypto.gcm && crypto.hkdf;
}

bool es_crypto_derive(const void *secret, size_t secret_size, const void *salt, size_t salt_size, const char *purpose, void *key) {
    OSSL_PARAM parameters[] = {
        OSSL_PARAM_utf8_string(OSSL_KDF_PARAM_DIGEST, "SHA256", 6),
        OSSL_PARAM_octet_string(OSSL_KDF_PARAM_KEY, (void *)secret, secret_size),
        OSSL_PARAM_octet_string(OSSL_KDF_PARAM_SALT, (void *)(salt ? salt : ""), salt_size),
        OSSL_PARAM_octet_string(OSSL_KDF_PARAM_INFO, (void *)purpose, strlen(purpose)),
        OSSL_PARAM_END,
    };
    EVP_KDF_CTX *context = crypto.EVP_KDF_CTX_new(crypto.hkdf);
    bool is_done = context && crypto.EVP_KDF_derive(context, key, es_crypto_key_size, parameters) == 1;
    crypto.EVP_KDF_CTX_free(context);
    return is_done;
}

bool es_crypto_stretch(const void *passphrase, size_t size, const void *salt, size_t salt_size, int cost, void *key) {
    const uint64_t blocks = 8, count = (uint64_t)1 << cost;
    // It takes 128 bytes for each block and count, and a little more. The default limit is below that.
    uint64_t memory_limit = 2 * 128 * blocks * count + (1 << 20);
    return crypto.EVP_PBE_scrypt(passphrase, size, salt, salt_size, count, blocks, 1, memory_limit, key, es_crypto_key_size) == 1;
}

es_crypto_cipher *es_crypto_cipher_make(const void *key) {
    EVP_CIPHER_CTX *context = crypto.EVP_CIPHER_CTX_new();
    if (context && crypto.EVP_CipherInit_ex(context, crypto.gcm, NULL, key, NULL, 1) == 1) return (es_crypto_cipher *)context;
    crypto.EVP_CIPHER_CTX_free(context);
    return NULL;
}

void es_crypto_cipher_free(es_crypto_cipher *cipher) { crypto.EVP_CIPHER_CTX_free((EVP_CIPHER_CTX *)cipher); }

// Sets the nonce and the direction, and passes the context and the text. The key stays, and GCM uses it alike both ways.
static bool run(EVP_CIPHER_CTX *cipher, bool encrypts, const void *nonce, const void *context, size_t context_size,
                const void *input, size_t size, void *output) {
    int written;
    return context_size <= INT_MAX && size <= INT_MAX &&
           crypto.EVP_CipherInit_ex(cipher, NULL, NULL, NULL, nonce, encrypts) == 1 &&
           (context_size == 0 || crypto.EVP_CipherUpdate(cipher, NULL, &written, context, (int)context_size) == 1) &&
           (size == 0 || (crypto.EVP_CipherUpdate(cipher, output, &written, input, (int)size) == 1 && written == (int)size));
}

// GCM holds nothing back, so this writes no byte.
static bool finish(EVP_CIPHER_CTX *cipher) {
    unsigned char rest[EVP_MAX_BLOCK_LENGTH];
    int written;
    return crypto.EVP_CipherFinal_ex(cipher, rest, &written) == 1 && written == 0;
}

bool es_crypto_encrypt(es_crypto_cipher *given, const void *nonce, const void *context, size_t context_size, const void *text,
                       size_t size, void *stored) {
    EVP_CIPHER_CTX *cipher = (EVP_CIPHER_CTX *)given;
    return run(cipher, true, nonce, context, context_size, text, size, stored) && finish(cipher) &&
           crypto.EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, es_crypto_tag_size, (char *)stored + size) == 1;
}

bool es_crypto_decrypt(es_crypto_cipher *given, const void *nonce, const void *context, size_t context_size, const void *stored,
                       size_t size, void *text) {
    EVP_CIPHER_CTX *cipher = (EVP_CIPHER_CTX *)given;
    bool is_authentic = run(cipher, false, nonce, context, context_size, stored, size, text) &&
                        crypto.EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, es_crypto_tag_size, (char *)stored + size) == 1 &&
                        finish(cipher);
    if (!is_authentic && size > 0) memset(text, 0, size);
    return is_authentic;
}
