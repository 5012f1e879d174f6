/// The events of a run as Swift values.
///
/// The library is compiled without knowing `Event`, so each copy of one is a call that retains all its strings. Here
/// the values are moved into place, and then only lent.
final class DecodedRun<Event: DomainEvent>: @unchecked Sendable {
    /// Nothing changes after the initialiser.
    private let events: UnsafeMutablePointer<Event>
    /// For each of `events`, where its record is in the run. Other records have types that `Event` lacks.
    @exclusivity(unchecked) private var indices: [Int] = []
    /// Why the event after those could not be decoded.
    private var failure: (any Error)?

    /// The schema has no splits.
    init(_ run: EventRun, schema: EventSchema<Event>) {
        events = .allocate(capacity: run.count)
        indices.reserveCapacity(run.count)
        do {
            for index in run.indices {
                guard let event = try run[index].decodeIfKnown(using: schema) else { continue }
                (events + indices.count).initialize(to: consume event)
                indices.append(index)
            }
        } catch {
            failure = error
        }
    }

    deinit { events.deinitialize(count: indices.count).deallocate() }

    /// `run` is the one that was decoded.
    func apply<State: Projection>(to state: inout State, recordsFrom run: EventRun) throws where State.Event == Event {
        if let failure { throw failure }
        // Only `inout` is sure to pass the value where it lies.
        func apply(_ event: inout Event, _ record: RecordedEvent) { state.apply(event, record) }
        for (offset, index) in indices.enumerated() { apply(&events[offset], run[index]) }
    }
}
