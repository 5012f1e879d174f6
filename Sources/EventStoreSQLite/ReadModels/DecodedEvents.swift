import EventStore

/// Some events as Swift values, ready for a projection.
///
/// The library is compiled without knowing `Event`, so each copy of one is a call that retains all its strings. Here the
/// values are moved into place, and then only lent.
///
/// Sendable because one thread has it at a time.
final class DecodedEvents<Event: DomainEvent>: @unchecked Sendable {
    private var records: [RecordedEvent]
    /// For each record, where its values end. One may have none, or if it is split, several.
    private var ends: [Int] = []
    private var values: UnsafeMutableBufferPointer<Event>
    private var count = 0

    init(_ records: [RecordedEvent], through filter: TypedFilter<Event>) throws {
        self.records = records
        values = .allocate(capacity: records.count)
        ends.reserveCapacity(records.count)
        let schema = filter.schema
        for record in records {
            if schema.hasSplits {
                for event in try filter.events(in: record) { append(event) }
            } else if let event = try record.decodeIfKnown(using: schema) {
                append(event)
            }
            ends.append(count)
        }
    }

    deinit {
        discard()
        values.deallocate()
    }

    /// Frees the events now, so that the caller can choose the thread for that.
    func discard() {
        values.extracting(..<count).deinitialize()
        records = []
        ends = []
        count = 0
    }

    func apply<Tables: TableProjection>(to tables: Tables, in db: Database) throws where Tables.Event == Event {
        // Only `inout` is sure to pass the value where it lies.
        func apply(_ event: inout Event, _ record: RecordedEvent) throws { try tables.apply(event, record, in: db) }
        guard let values = values.baseAddress else { return }
        var next = 0
        for (record, end) in zip(records, ends) {
            do {
                if next == end { try tables.apply(skipped: record, in: db) }
                while next < end {
                    try apply(&values[next], record)
                    next += 1
                }
            } catch {
                throw Tables.failure(error, in: "the \(record.type.debugDescription) event", at: record.position)
            }
        }
    }

    private func append(_ event: consuming Event) {
        if count == values.count {
            let larger = UnsafeMutableBufferPointer<Event>.allocate(capacity: 2 * count + 1)
            _ = larger.moveInitialize(fromContentsOf: values)
            exchange(&values, with: larger).deallocate()
        }
        values.initializeElement(at: count, to: event)
        count += 1
    }
}

extension TableProjection {
    /// What to throw for an error in the projection's own code.
    static func failure(_ error: any Error, in subject: String, at position: Int) -> any Error {
        let message = "The read model \(name) failed on \(subject) at position \(position): \(error)"
        return switch error {
        case is CancellationError: error
        case let error as EventStoreError: EventStoreError(error.kind, message)
        default: TableProjectionError(position: position, underlying: error, description: message)
        }
    }
}
