/// Work that a ``Feedback`` asks for, and that answers with any number of events.
///
/// An effect only describes the work. A ``Loop`` runs it, in a task of its own, and cancels that task.
///
///     Effect.task { .found(try await api.search(query)) }.catch { .failed("\($0)") }
public struct Effect<Event: Sendable>: Sendable {
    /// Hands an event to the loop. Once the effect has been cancelled, it does nothing.
    public typealias Emit = @Sendable (Event) async -> Void

    enum Work {
        case none
        case immediate(Event)
        case task(@Sendable (Emit) async throws -> Void)
    }

    let work: Work

    /// No work.
    public static var none: Effect { Effect(work: .none) }

    /// Queues an event at once. It needs no task, so its place in the order of events is always the same.
    public static func send(_ event: Event) -> Effect { Effect(work: .immediate(event)) }

    /// Runs a function that emits events as it goes.
    public static func run(_ body: @escaping @Sendable (Emit) async throws -> Void) -> Effect {
        Effect(work: .task(body))
    }

    /// Runs a function and emits its result, unless that is `nil`.
    public static func task(_ body: @escaping @Sendable () async throws -> Event?) -> Effect {
        run { emit in
            if let event = try await body() { await emit(event) }
        }
    }

    /// Emits each element of a sequence. The sequence is made inside the task, so it need not be `Sendable`.
    public static func sequence<Events: AsyncSequence & SendableMetatype>(
        _ make: @escaping @Sendable () async throws -> Events
    ) -> Effect where Events.Element == Event, Events.AsyncIterator: SendableMetatype {
        run { emit in
            for try await event in try await make() {
                try Task.checkCancellation()
                await emit(event)
            }
        }
    }

    /// Turns this effect's failure into an event. Without this, a failure goes to ``Loop/onFailure(_:)``.
    public func `catch`(_ recover: @escaping @Sendable (any Error) -> Event) -> Effect {
        guard case .task(let body) = work else { return self }
        return .run { emit in
            do {
                try await body(emit)
            } catch {
                try Task.checkCancellation()
                await emit(recover(error))
            }
        }
    }
}
