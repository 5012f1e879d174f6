import EventBus
import EventStore

/// A feedback loop's state, together with its reducer, so that the loop can be recorded and replayed.
///
/// ```swift
/// struct Counter: RecordableState {
///     enum Event: DomainEvent { case add(amount: Int) }
///     var count = 0
///     mutating func reduce(_ event: Event) { if case .add(let amount) = event { count += amount } }
/// }
///
/// let replay = try Session(contentsOf: "counter.jsonl").replay(on: Counter.servers)
/// #expect(replay.isVerified && replay.state(of: Counter.self)?.count == 10)
/// ```
///
/// States are compared by their JSON, so equal states must encode alike.
public protocol RecordableState: Codable, Sendable {
    /// The loop's events. The types `LoopStarted`, `LoopState` and `LoopError` are taken.
    associatedtype Event: DomainEvent

    /// What session files call the reducer: by default the type's name.
    static var name: String { get }

    /// The loop's reducer. It must be pure.
    mutating func reduce(_ event: Event)
}

extension RecordableState {
    /// The type's name, without its module or enclosing types.
    public static var name: String { String(describing: Self.self) }

    /// The reducer alone, in the form that every session tool takes. No feedback runs.
    public static var servers: [any Server] { [ReducerServer<Self>()] }
}

extension Replay {
    /// A recorded loop's state as the replay left it, or nil if the replay did not reach the loop's start.
    ///
    /// - Precondition: The session was replayed on ``RecordableState/servers``.
    public func state<State: RecordableState>(of _: State.Type) -> State? {
        state(of: ReducerServer<State>.self).state
    }
}
