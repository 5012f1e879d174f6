import EventStore
import EventStoreConformance
import Synchronization

/// A shared log in memory, whose failures a test scripts.
final class FakeCluster: Sendable {
    /// What becomes of one publication.
    enum Fate: Sendable {
        case delivered
        case requestLost
        case answerLost
        /// It arrives just before the next publication does.
        case delayed
        /// This runs first, as another machine might.
        case after(@Sendable () throws -> Void)
        /// The request is lost, and then this runs.
        case lostBefore(@Sendable () throws -> Void)
        /// It is stored, and the cluster goes down before it answers.
        case storedAsClusterFails
        /// It is turned down for another message, which is then lost with its leader.
        case beatenByLostMessage
    }

    struct State {
        var contents = LogContents()
        var fates: [Fate] = []
        var isDown = false
        var messageLimit = Int.max
        var caution: String?
        var warnings: [String] = []
        var losesNotices = false
        fileprivate var inFlight: StoredMessage?
        fileprivate var listeners: [ObjectIdentifier: @Sendable (Notice) -> Void] = [:]

        var messages: [[UInt8]] {
            get { contents.messages }
            set { contents.messages = newValue }
        }
    }

    private let state = Mutex(State())

    subscript<Value: Sendable>(path: WritableKeyPath<State, Value> & Sendable) -> Value {
        get { state.withLock { $0[keyPath: path] } }
        set { state.withLock { $0[keyPath: path] = newValue } }
    }

    /// A handle on the cache in `files`. With no time to spare, each step gets exactly one attempt.
    func open(
        _ files: MemoryFileSystem = MemoryFileSystem(), timeout: Duration = .seconds(600), segmentBytes: Int = 16 << 10
    ) throws -> EventLog {
        var options = Store.Options(segmentBytes: segmentBytes)
        (options.files, options.worksInBackground) = (files, false)
        options.sharing = Sharing(Client(self), timeout: timeout) { warning in
            self.state.withLock { $0.warnings.append(warning) }
        }
        return EventLog(try Store.open(at: "/log", options: options))
    }

    private func whileUp<Value: Sendable>(_ body: (inout State) throws -> Value) throws -> Value {
        try state.withLock { state in
            guard !state.isDown else { throw Outage("it is down") }
            return try body(&state)
        }
    }

    private final class Client: SharedLog {
        let name = "fake"
        let cluster: FakeCluster
        var caution: String? { cluster[\.caution] }

        init(_ cluster: FakeCluster) { self.cluster = cluster }

        func lastSequence(creatingIfMissing: Bool, within limit: Duration) throws -> Int {
            try cluster.whileUp { $0.messages.count }
        }

        func fetch(from first: Int, count: Int, within limit: Duration) throws -> [StoredMessage] {
            try cluster.whileUp { $0.contents.fetch(from: first, count: min(count, 7)) }
        }

        func publish(_ message: StoredMessage, within limit: Duration) throws -> Publication {
            let silence = Publication.unanswered(Outage("no answer came"))
            let fate = try cluster.whileUp { state in
                guard message.bytes.count <= state.messageLimit else {
                    throw EventStoreError(.invalidInput, "Too large.")
                }
                if let late = state.inFlight.take() { _ = state.contents.publish(late) }
                return state.fates.isEmpty ? Fate.delivered : state.fates.removeFirst()
            }
            func offer() -> Publication { cluster.state.withLock { $0.contents.publish(message) } }
            switch fate {
            case .delivered:
                return offer()
            case .after(let other):
                try other()
                return offer()
            case .beatenByLostMessage: return .outOfTurn
            case .requestLost: break
            case .lostBefore(let other): try other()
            case .answerLost: _ = offer()
            case .delayed: cluster.state.withLock { $0.inFlight = message }
            case .storedAsClusterFails:
                _ = offer()
                cluster[\.isDown] = true
            }
            return silence
        }

        func broadcast(_ notice: Notice) {
            let listeners = cluster.state.withLock { $0.losesNotices ? [:] : $0.listeners }
            for (client, receive) in listeners where client != ObjectIdentifier(self) { receive(notice) }
        }

        func listen(_ receive: @escaping @Sendable (Notice) -> Void) {
            cluster.state.withLock { $0.listeners[ObjectIdentifier(self)] = receive }
        }
    }
}

extension EventLog {
    /// Appends one tick on the calling thread.
    @discardableResult func tick(_ number: Int, if conditions: [Condition] = []) throws -> Receipt {
        try store.append(EventBatch(NewEvent.ticks(number..<number + 1)), conditions: conditions)
    }

    func numbers() throws -> [Int] { try store.view().events(.all).compactMap { $0.data["n"]?.int } }

    /// All that the log stores about each event, as text that is easy to compare.
    func transcript() throws -> [String] {
        try store.view().events(.all).map {
            "\($0.position) \($0.stream) \($0.version) \($0.id) \($0.recorded) \($0.data)"
        }
    }
}
