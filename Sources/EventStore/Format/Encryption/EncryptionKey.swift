/// A key or a passphrase that opens an encrypted log. `EventStoreEncryption` makes them.
///
/// ```swift
/// var options = EventLog.Options()
/// options.key = try EncryptionKey(contentsOfFile: "/etc/shop/log.key")
/// let log = try await EventLog.open(at: "shop.events", options: options)
/// ```
///
/// Printing or dumping it shows nothing of the secret.
public struct EncryptionKey: Sendable, CustomStringConvertible {
    /// Set once this process has made a key.
    package static let suiteInUse = Guarded<(any CipherSuite)?>(nil)

    package let secret: Secret
    /// For a passphrase, what stretching it costs when it wraps new keys: see `CipherSuite.stretch`. Nil for a random key.
    package let cost: Int?
    package let suite: any CipherSuite

    package init(_ secret: Secret, cost: Int?, suite: any CipherSuite) {
        self.secret = secret
        self.cost = cost
        self.suite = suite
    }

    /// For a scratch file that ends with the process. Nil unless that has a key, and so may hold what a key protects.
    package static func forScratchFile() -> FileKey? {
        suiteInUse.withLock { $0 }.map { FileKey(secret: Secret(fill: $0.randomize), suite: $0) }
    }

    package func isSame(as other: EncryptionKey) -> Bool {
        secret.withBytes { own in other.secret.withBytes { sameBytes(own, $0) } }
    }

    /// `key` or `passphrase`.
    public var description: String { cost == nil ? "key" : "passphrase" }
}
