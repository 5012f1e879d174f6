import EventStore
import EventStoreOpenSSL

/// The format's cryptography, from OpenSSL's libcrypto.
///
/// Once that is loaded, its calls fail only for want of memory, which traps as it does everywhere in Swift.
package struct OpenSSLSuite: CipherSuite {
    private static let isLoaded = es_crypto_load()

    package init() throws {
        guard Self.isLoaded else {
            throw EventStoreError(
                .io, "Encryption needs OpenSSL 3's libcrypto, which Debian has in libssl3, and it could not be loaded.")
        }
        EncryptionKey.suiteInUse.withLock { $0 = self }
    }

    package func randomize(_ bytes: UnsafeMutableRawBufferPointer) {
        guard let start = bytes.baseAddress else { return }
        precondition(es_crypto_randomize(start, bytes.count), "the system has no randomness")
    }

    package func derive(from secret: Secret, salt: Bytes, purpose: String) -> Secret {
        Secret { key in
            let isDone = secret.withBytes {
                es_crypto_derive($0.start, $0.count, salt.baseAddress, salt.count, purpose, key.start)
            }
            precondition(isDone, "out of memory")
        }
    }

    package func stretch(_ passphrase: Secret, salt: Bytes, cost: Int) throws -> Secret {
        try Secret { key in
            guard
                passphrase.withBytes({
                    es_crypto_stretch($0.start, $0.count, salt.start, salt.count, Int32(cost), key.start)
                })
            else {
                throw EventStoreError(
                    .io, "There is not enough memory to stretch the passphrase, which takes \((1 << cost) / 1024) MiB.")
            }
        }
    }

    package func cipher(for key: Secret) -> any Cipher { GCM(key) }
}

/// Each thread that uses it at one time has a context of its own, since making one costs more than a page does.
private final class GCM: Cipher {
    /// Sendable because it is either in the list, or with the one thread that took it out.
    private struct Context: @unchecked Sendable { let pointer: OpaquePointer }

    private let key: Secret
    private let idle = Guarded<[Context]>([])

    init(_ key: Secret) { self.key = key }

    deinit { for context in idle.withLock({ $0 }) { es_crypto_cipher_free(context.pointer) } }

    func encrypt(_ text: Bytes, nonce: Nonce, context: Bytes, into output: UnsafeMutableRawBufferPointer) {
        precondition(output.count == text.count + Nonce.tagSize)
        let isDone = run(with: nonce) {
            es_crypto_encrypt($0, $1, context.baseAddress, context.count, text.baseAddress, text.count, output.start)
        }
        precondition(isDone, "libcrypto failed to encrypt")
    }

    func decrypt(_ stored: Bytes, nonce: Nonce, context: Bytes, into output: UnsafeMutableRawBufferPointer) -> Bool {
        guard stored.count == output.count + Nonce.tagSize else { return false }
        return run(with: nonce) {
            es_crypto_decrypt(
                $0, $1, context.baseAddress, context.count, stored.start, output.count, output.baseAddress)
        }
    }

    private func run(with nonce: Nonce, _ work: (_ context: OpaquePointer, _ nonce: UnsafeRawPointer) -> Bool) -> Bool {
        let context = idle.withLock { $0.popLast() } ?? makeContext()
        defer { idle.withLock { $0.append(context) } }
        return nonce.withBytes { work(context.pointer, $0.start) }
    }

    private func makeContext() -> Context {
        guard let made = key.withBytes({ es_crypto_cipher_make($0.start) }) else {
            preconditionFailure("out of memory")
        }
        return Context(pointer: made)
    }
}

extension UnsafeRawBufferPointer {
    /// For bytes that are never empty.
    var start: UnsafeRawPointer { baseAddress! }
}

extension UnsafeMutableRawBufferPointer {
    /// For bytes that are never empty.
    var start: UnsafeMutableRawPointer { baseAddress! }
}
