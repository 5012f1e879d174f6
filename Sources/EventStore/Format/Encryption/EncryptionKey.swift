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
    package let secret: Secret
    /// For a passphrase, what stretching it costs when it wraps new keys: see `CipherSuite.stretch`. Nil for a random key.
    package let cost: Int?
    package let suite: any CipherSuite

    package init(_ secret: Secret, cost: Int?, suite: any CipherSuite) {
        self.secret = secret
        self.cost = cost
        self.suite = suite
    }

    /// `key` or `passphrase`.
    public var description: String { cost == nil ? "key" : "passphrase" }
}
