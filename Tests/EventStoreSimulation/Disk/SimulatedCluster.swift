import EventStore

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
    fileprivate(set) var messages: [[UInt8]] = []
    /// Messages whose senders have given up on them, and that have yet to arrive.
    fileprivate var late: [(message: [UInt8], sequence: Int)] = []

    init(timeout: Duration) { self.timeout = timeout }

    /// The same log, with nobody connected.
    func copy() -> SimulatedCluster {
        var copy = SimulatedCluster(timeout: .seconds(10))
        (copy.messages, copy.late) = (messages, late)
        return copy
    }

    fileprivate mutating func offer(_ message: [UInt8], as sequence: Int) -> Publication {
        guard sequence == messages.count + 1 else {
            if messages.dropFirst(sequence - 1).first != message { lostRaces += 1 }
            return .outOfTurn
        }
        messages.append(message)
        return .stored
    }
}

/// One process's way to the cluster. Sendable for the reason that the disk is.
final class ClusterConnection: SharedLog, @unchecked Sendable {
    let name = "the cluster"
    let caution: String? = nil

    private let process: SimulatedProcess
    private var disk: SimulatedDisk { process.disk }

    private var cluster: SimulatedCluster {
        get { disk.cluster! }
        _modify { yield &disk.cluster! }
    }

    init(_ process: SimulatedProcess) { self.process = process }

    func lastSequence(creatingIfMissing: Bool, within limit: Duration) throws -> Int {
        guard try getsThrough(.fetch) else { throw Outage("no answer came") }
        return cluster.messages.count
    }

    func fetch(_ sequences: ClosedRange<Int>, within limit: Duration) throws -> [[UInt8]] {
        guard try getsThrough(.fetch) else { throw Outage("no answer came") }
        guard sequences.lowerBound <= cluster.messages.count else { throw Outage("it has no such message") }
        let count = min(sequences.count, disk.dice.pick([1, 7, 100]))
        return Array(cluster.messages.dropFirst(sequences.lowerBound - 1).prefix(count))
    }

    func publish(_ bytes: Bytes, as sequence: Int, within limit: Duration) throws -> Publication {
        let silence = Publication.unanswered(Outage("no answer came"))
        guard try getsThrough(.publish) else {
            if disk.dice.oneIn(3) { throw Outage("the connection was refused") }
            if disk.dice.oneIn(2) { cluster.late.append((Array(bytes), sequence)) }
            return silence
        }
        let answer = cluster.offer(Array(bytes), as: sequence)
        return try getsThrough(.answer) ? answer : silence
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
        if disk.dice.oneIn(3), let late = cluster.late.popLast() { _ = cluster.offer(late.message, as: late.sequence) }
        do {
            try process.begin(kind, name)
            return true
        } catch is EventStoreError {
            return false
        }
    }
}
