import EventBus
import EventStore

/// Any event in a recorded loop's stream, still encoded. The loop's own events keep their own types and data.
struct LoopEntry: DomainEvent {
    /// An input: a recording begins, with this state.
    static let started = "LoopStarted"
    /// The answer to each input: the state that it led to.
    static let state = "LoopState"
    /// The answer to an input that could not be reduced.
    static let error = "LoopError"

    let type: String
    let data: JSON

    init(_ type: String, data: JSON) {
        self.type = type
        self.data = data
    }

    static var ownCoding: OwnCoding<LoopEntry>? {
        OwnCoding(name: { $0.type }, data: { $0.data }, read: { LoopEntry($0, data: $1) }, isUntyped: true)
    }

    var isAnswer: Bool { type == Self.state || type == Self.error }
}

extension LoopEntry {
    /// A larger state is recorded as its size and digest: a replay still names the event, but not the field.
    static let wholeStateLimitBytes = 4096

    func report() -> Report? {
        guard type == Self.state, data.bytes.count > Self.wholeStateLimitBytes else { return nil }
        let blank = data.withoutPersonalValues.bytes
        return Report(count: blank.count, digest: blank.withUnsafeBytes { XXHash.hash($0) })
    }
}

/// A reducer as a server. It answers each event with the next state, which gives a replay something to compare.
struct ReducerServer<State: RecordableState>: Server {
    typealias Event = LoopEntry

    static var name: String { State.name }
    static var version: Int { 1 }

    /// Nil before the first start.
    private(set) var state: State?

    /// Why the last input could not be reduced. `apply` cannot throw, so the answer tells of it.
    private var problem: String?

    mutating func apply(_ entry: LoopEntry, _ record: RecordedEvent) {
        guard !entry.isAnswer else { return }
        do {
            if entry.type == LoopEntry.started {
                state = try entry.data.decode(State.self)
            } else {
                let event = try record.decode(State.Event.self)
                state?.reduce(event)
            }
            problem = nil
        } catch {
            problem = "\(error)"
        }
    }

    func respond(to entry: LoopEntry, _ context: Context) -> [LoopEntry] {
        guard !entry.isAnswer else { return [] }
        do {
            if let problem { return [LoopEntry(LoopEntry.error, data: .string(problem))] }
            return try state.map { [LoopEntry(LoopEntry.state, data: try JSON(encoding: $0))] } ?? []
        } catch {
            return [LoopEntry(LoopEntry.error, data: .string("The state does not encode. \(error)"))]
        }
    }
}
