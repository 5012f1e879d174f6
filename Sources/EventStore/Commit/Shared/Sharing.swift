/// What makes a store the cache of a shared log.
public struct Sharing: Sendable {
    let log: any SharedLog
    /// How long an append goes on without progress. By default 20 seconds, which outlasts most failovers.
    public var timeout: Duration
    /// Tells this machine's read models and readers from those of others. By default it is the host's name.
    ///
    /// Set it where that changes with each start, or is the same on several machines.
    public var machine = System.hostName
    /// What a replica is to remember as the log's address. It holds no password.
    package var address: String?
    /// Hears what the handle's diagnostics also do.
    package var warn: (@Sendable (String) -> Void)?

    /// Each handle needs a `log` of its own, and closes it.
    public init(_ log: any SharedLog, timeout: Duration = .seconds(20)) {
        self.log = log
        self.timeout = timeout
    }

    package init(_ log: any SharedLog, timeout: Duration, warn: @escaping @Sendable (String) -> Void) {
        self.init(log, timeout: timeout)
        self.warn = warn
    }
}
