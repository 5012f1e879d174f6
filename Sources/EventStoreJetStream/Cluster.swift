import EventStore
import EventStorePlatform

#if JetStream
    import EventStoreNATS
#endif

/// A log that NATS JetStream holds for many machines, and how to reach it.
///
/// ```swift
/// var cluster = try Cluster("tls://a.example:4222,b.example:4222,c.example:4222/bank")
/// cluster.credentialsFile = "/etc/bank/nats.creds"
/// let log = try await EventLog.open(at: "bank.cache", cluster: cluster)
/// ```
///
/// Printing it, or any error that it leads to, never shows a password or a token.
public struct Cluster: Sendable, CustomStringConvertible {
    /// A NATS `.creds` file, which holds a user's JWT and seed.
    public var credentialsFile: String?
    /// PEM certificates to trust besides the system's. Setting it requires TLS, as `tls://` does.
    public var certificateAuthorityFile: String?
    /// A PEM certificate chain to show to servers that ask for one. Setting it requires TLS.
    public var certificateFile: String?
    /// The PEM key of `certificateFile`, if that file does not hold it too.
    public var keyFile: String?
    /// How long an append goes on without progress. By default 20 seconds, which outlasts an election.
    public var timeout = Duration.seconds(20)
    /// Told, on any thread, when reads start to come from the cache alone, and of servers that are not safe.
    /// By default it prints to stderr.
    public var onWarning: @Sendable (String) -> Void = { es_write_to_standard_error("warning: \($0)\n") }

    package let address: Address

    /// Parses `nats://[USER:PASSWORD@]HOST[:PORT][,HOST[:PORT]…]/NAME`, or the same with `tls://` or `TOKEN@`.
    ///
    /// Servers before 2.12 can lose acknowledged commits, and are refused unless it ends in `?old-servers=accept`.
    /// Only the nodes that it names are contacted, so name them all. A mistake in it is the error `.invalidInput`.
    public init(_ address: String) throws { self.address = try Address(parsing: address) }

    /// The address, without its password or token.
    public var description: String { address.description }

    var requiresTLS: Bool { address.isTLS || certificateAuthorityFile != nil || certificateFile != nil }

    /// Checks the settings, and makes a handle on the log. That connects only when it is first used.
    public func log() throws -> any SharedLog {
        #if JetStream
            for case let path? in [credentialsFile, certificateAuthorityFile, certificateFile, keyFile] {
                guard let reason = es_why_unreadable(path) else { continue }
                throw EventStoreError(.invalidInput, "Cannot read \(path): \(String(cString: reason)).")
            }
            guard keyFile == nil || certificateFile != nil else {
                throw EventStoreError(.invalidInput, "A TLS key was given without its certificate.")
            }
            return JetStreamLog(self)
        #else
            throw EventStoreError(
                .invalidInput,
                "This program was built without cluster support, which needs libnats and the package trait "
                    + "\"JetStream\".", remedy: .buildWithCluster)
        #endif
    }

    package func sharing() throws -> Sharing { Sharing(try log(), timeout: timeout, warn: onWarning) }
}

extension EventLog {
    /// Opens a shared log, with the folder at `path` as this machine's cache of it, and catches up.
    ///
    /// An append is acknowledged once a majority of the nodes hold it. Erasing and pruning are refused.
    ///
    /// It needs the package trait `JetStream`, and throws `.invalidInput` without it.
    ///
    /// A stream that exists is refused if it is in memory, acknowledges nothing, persists asynchronously, has one
    /// replica in a cluster, or has lost messages. So is one that can drop them: by interest or work-queue retention,
    /// `max_age`, `max_msgs_per_subject`, roll-ups or message TTLs, or by `max_msgs` or `max_bytes` without
    /// `discard: new`.
    public static func open(at path: String, cluster: Cluster, options: Options = Options()) async throws -> EventLog {
        try await open(at: path, sharing: cluster.sharing(), options: options)
    }
}
