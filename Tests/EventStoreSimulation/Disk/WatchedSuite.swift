import EventStoreEncryption

/// The real cryptography with seeded randomness, which notices any nonce that comes twice under one key.
///
/// All copies of a disk share one, so that what a restored copy writes is compared with what the original does.
/// Sendable for the reason that the disk is.
package final class WatchedSuite: CipherSuite, @unchecked Sendable {
    private struct Use: Hashable {
        let key: SIMD32<UInt8>
        let nonce: Nonce
    }

    private struct WatchedCipher: Cipher {
        let base: any Cipher
        let key: SIMD32<UInt8>
        let suite: WatchedSuite

        func encrypt(_ text: Bytes, nonce: Nonce, context: Bytes, into output: UnsafeMutableRawBufferPointer) {
            if !suite.uses.insert(Use(key: key, nonce: nonce)).inserted { suite.hasRepeatedNonce = true }
            base.encrypt(text, nonce: nonce, context: context, into: output)
        }

        func decrypt(_ stored: Bytes, nonce: Nonce, context: Bytes, into output: UnsafeMutableRawBufferPointer) -> Bool
        {
            base.decrypt(stored, nonce: nonce, context: context, into: output)
        }
    }

    package private(set) var hasRepeatedNonce = false
    /// Makes every nonce the same, to show that this is noticed.
    package var repeatsNonces = false

    private let base: OpenSSLSuite
    private var dice: Dice
    private var uses: Set<Use> = []

    package init(seed: Int) throws { (base, dice) = (try OpenSSLSuite(), Dice(seed: ~seed)) }

    /// A random key, or at times a passphrase that costs little to stretch.
    package func makeKey() -> EncryptionKey {
        EncryptionKey(Secret(fill: randomize), cost: dice.oneIn(4) ? 1 : nil, suite: self)
    }

    package func randomize(_ bytes: UnsafeMutableRawBufferPointer) {
        let isStuck = repeatsNonces && bytes.count == MemoryLayout<Nonce>.size
        for index in bytes.indices { bytes[index] = isStuck ? 0 : UInt8(truncatingIfNeeded: dice.next()) }
    }

    package func derive(from secret: Secret, salt: Bytes, purpose: String) -> Secret {
        base.derive(from: secret, salt: salt, purpose: purpose)
    }

    package func stretch(_ passphrase: Secret, salt: Bytes, cost: Int) throws -> Secret {
        try base.stretch(passphrase, salt: salt, cost: cost)
    }

    package func cipher(for key: Secret) -> any Cipher {
        WatchedCipher(
            base: base.cipher(for: key), key: key.withBytes { $0.loadUnaligned(as: SIMD32.self) }, suite: self)
    }
}
