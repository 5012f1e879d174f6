import EventStore
import EventStoreConformance

/// A shared log. It keeps every message that it has stored, but the way to it and back fails like any other call.
struct SimulatedCluster {
    fileprivate struct Listener {
        weak var process: SimulatedProcess?
        let receive: @Sendable (Notice) -> Void
    }

    /// How long a commit goes on without progress.
    var timeout: Duration
    /// How often a message was turned down because another had taken its number.
    private(set) var lostRaces = 0

    fileprivate var listeners: [Listener] = []
    fileprivate(set) var contents = LogContents()
    /// Messages whose senders have given up on them, and that have yet to arrive.
    fileprivate var late: [(message: StoredMessage, revision: Revision)] = []

    var messages: [[UInt8]] { contents.messages }

    init(timeout: Duration) { self.timeout = timeout }

    /// The same log, with nobody connected.
    func copy() -> SimulatedCluster {
        var copy = SimulatedCluster(timeout: .seconds(10))
        (copy.contents, copy.late) = (contents, late)
        return copy
    }

    mutating func dropLateMessages() { late = [] }

    fileprivate mutating func offer(_ message: StoredMessage, revising revision: Revision) -> Publication {
        let answer = contents.publish(message, revising: revision)
        if case .outOfTurn = answer, messages.dropFirst(message.sequence - 1).first != message.bytes { lostRaces += 1 }
        return answer
    }
}

/// One process's way to the cluster. Sendable for the reason that the disk is.
final class ClusterConnection: RevisableLog, @unchecked Sendable {
    let name = "the cluster"

    private let process: SimulatedProcess
    private var disk: SimulatedDisk { process.disk }

    private var cluster: SimulatedCluster {
        get { disk.cluster! }
        _modify { yield &disk.cluster! }
    }

    init(_ process: SimulatedProcess) { self.process = process }

    func lastSequence(creatingIfMissing: Bool, within limit: Duration) throws -> Int {
        try reading { $0.messages.count }
    }

    func fetch(from first: Int, count: Int, within limit: Duration) throws -> [StoredMessage] {
        try reading { $0.fetch(from: first, count: min(count, disk.dice.pick([1, 7, 100]))) }
    }

    func publish(_ message: StoredMessage, within limit: Duration) throws -> Publication {
        try publish(message, revising: Revision(), within: limit)
    }

    func publish(_ message: StoredMessage, revising revision: Revision, within limit: Duration) throws -> Publication {
        let silence = Publication.unanswered(Outage("no answer came"))
        guard try getsThrough(.publish) else {
            if disk.dice.oneIn(3) { throw Outage("the connection was refused") }
            if disk.dice.oneIn(2) { cluster.late.append((message, revision)) }
            return silence
        }
        let answer = cluster.offer(message, revising: revision)
        return try getsThrough(.answer) ? answer : silence
    }

    func noteNames(within limit: Duration) throws -> [String] { try reading { Array($0.notes.keys) } }
    func note(named name: String, within limit: Duration) throws -> [UInt8]? { try reading { $0.notes[name] } }
    func setNote(_ bytes: [UInt8]?, named name: String, within limit: Duration) throws {
        try writing { $0.notes[name] = bytes }
    }

    func lease(_ name: String, to holder: String, for duration: Duration, within limit: Duration) throws -> Bool {
        try writing { [now = process.instant()] in $0.lease(name, to: holder, for: duration, at: now) }
    }

    private func reading<Result>(_ body: (LogContents) -> Result) throws -> Result {
        guard try getsThrough(.fetch) else { throw Outage("no answer came") }
        return body(cluster.contents)
    }

    private func writing<Result>(_ body: (inout LogContents) -> Result) throws -> Result {
        guard try getsThrough(.publish) else { throw Outage("no answer came") }
        let result = body(&cluster.contents)
        guard try getsThrough(.answer) else { throw Outage("no answer came") }
        return result
    }

    func broadcast(_ notice: Notice) {
        guard process.isAlive else { return }
        for listener in cluster.listeners where listener.process !== process && !disk.dice.oneIn(4) {
            listener.receive(notice)
        }
    }

    func listen(_ receive: @escaping @Sendable (Notice) -> Void) {
        cluster.listeners.removeAll { $0.process?.isAlive != true }
        cluster.listeners.append(.init(process: process, receive: receive))
    }

    private func getsThrough(_ kind: Call.Kind) throws -> Bool {
        if disk.dice.oneIn(3), let late = cluster.late.popLast() {
            _ = cluster.offer(late.message, revising: late.revision)
        }
        do {
            try process.begin(kind, name)
            return true
        } catch is EventStoreError {
            return false
        }
    }
}
