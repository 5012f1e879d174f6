import EventStore
import EventStoreBase

/// A shared log within one process, so that a test can play several machines.
///
/// ```swift
/// let server = InMemoryServer()
/// let first = try await EventLog.open(at: "first.cache", sharing: Sharing(server.connect()))
/// let second = try await EventLog.open(at: "second.cache", sharing: Sharing(server.connect()))
/// ```
public final class InMemoryServer: Sendable {
    fileprivate struct State {
        var contents = LogContents()
        var isDown = false
        var listeners: [ObjectIdentifier: @Sendable (Notice) -> Void] = [:]
    }

    fileprivate let state = Guarded(State())

    /// Makes one with an empty log.
    public init() {}

    /// While it is true, every call of every handle meets an outage.
    public var isDown: Bool {
        get { state.withLock { $0.isDown } }
        set { state.withLock { $0.isDown = newValue } }
    }

    /// A test may put earlier contents back, as a failover does.
    package var contents: LogContents {
        get { state.withLock { $0.contents } }
        set { state.withLock { $0.contents = newValue } }
    }

    /// Makes a handle on its log.
    public func connect() -> any RevisableLog { Handle(server: self) }
}

private final class Handle: RevisableLog {
    let name = "the log in memory"
    private let server: InMemoryServer

    init(server: InMemoryServer) { self.server = server }

    deinit { close() }

    private func whileUp<Result>(_ body: (inout LogContents) -> Result) throws -> Result {
        try server.state.withLock { state in
            guard !state.isDown else { throw Outage("its server is down") }
            return body(&state.contents)
        }
    }

    func lastSequence(creatingIfMissing: Bool, within limit: Duration) throws -> Int {
        try whileUp { $0.messages.count }
    }

    func fetch(from first: Int, count: Int, within limit: Duration) throws -> [StoredMessage] {
        try whileUp { $0.fetch(from: first, count: count) }
    }

    func publish(_ message: StoredMessage, within limit: Duration) throws -> Publication {
        try whileUp { $0.publish(message) }
    }

    func publish(_ message: StoredMessage, revising revision: Revision, within limit: Duration) throws -> Publication {
        try whileUp { $0.publish(message, revising: revision) }
    }

    func noteNames(within limit: Duration) throws -> [String] { try whileUp { Array($0.notes.keys) } }
    func note(named name: String, within limit: Duration) throws -> [UInt8]? { try whileUp { $0.notes[name] } }
    func setNote(_ bytes: [UInt8]?, named name: String, within limit: Duration) throws {
        try whileUp { $0.notes[name] = bytes }
    }

    func lease(_ name: String, to holder: String, for duration: Duration, within limit: Duration) throws -> Bool {
        try whileUp { $0.lease(name, to: holder, for: duration, at: .now) }
    }

    func broadcast(_ notice: Notice) {
        let listeners = server.state.withLock { $0.isDown ? [:] : $0.listeners }
        for (handle, receive) in listeners where handle != ObjectIdentifier(self) { receive(notice) }
    }

    func listen(_ receive: @escaping @Sendable (Notice) -> Void) {
        server.state.withLock { $0.listeners[ObjectIdentifier(self)] = receive }
    }

    func close() { _ = server.state.withLock { $0.listeners.removeValue(forKey: ObjectIdentifier(self)) } }
}
