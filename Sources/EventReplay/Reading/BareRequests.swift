import EventFormats
import EventStore

/// Reads events that were never recorded, in any form that ``EventImporter`` takes.
struct BareRequests {
    /// Such lines may all be alike, so a small compressed file could hold more than any replay would get through.
    private static var limit: Int { 1_500_000 }

    let requests: LoadOptions.Requests?

    /// The time of events that have none. Every pass over one session gets the same.
    let now: Timestamp

    func read(_ source: any ByteSource, _ emit: @escaping (Step) throws -> Void) throws {
        var options = LoadOptions()
        options.requests = requests
        options.idPrefix = "input-"
        options.batchSize = 1000
        var count = 0
        let importer = try EventImporter(options: options) { batch in
            count += batch.events.count
            guard count <= Self.limit else {
                throw EventStoreError(
                    .invalidInput,
                    "\(source.name) is over the limit of 1,500,000 bare requests; append them with --batch, and replay an export"
                )
            }
            for index in 0..<batch.events.count {
                var event = batch.events[index]
                guard event.lineage.role == .plain else {
                    throw EventStoreError(.invalidInput, "\(source.name) mixes bare requests with recorded cascades")
                }
                event.time = event.time ?? now
                try emit(Step(first: RecordedEvent(event, position: 0, version: 0, recorded: now), isBare: true))
            }
            batch.removeAll()
            return batch
        }
        do {
            try importer.load(source)
            try importer.finish()
        } catch let problem as InputProblem {
            throw problem.storeError
        }
    }
}
