import EventStore
import EventStorePostgres

/// The work that tools/cluster-bench also gives a plain table: orders, spread over `streams` customers.
func measureSharing(address: String, folder: String, batches: Int, streams: Int) async throws -> [String: Double] {
    func order(_ number: Int) -> NewEvent {
        let data: JSON = [
            "order": JSON(number * 7919 % 100_003), "cents": JSON(number * 104_729 % 50_000), "currency": "EUR",
            "note": JSON("item \(number)"),
        ]
        return NewEvent(type: "order.placed", stream: "customer-\(number % streams)", data: data)
    }
    let log = try await EventLog.open(at: folder + "/writer", postgres: address)
    let singles = (0..<3000).map(order)
    let singleTime = try await seconds { for event in singles { try await log.append([event]) } }

    var batchTime = 0.0
    for batch in 0..<batches {
        let events = (batch * 1000..<(batch + 1) * 1000).map(order)
        batchTime += try await seconds { try await log.append(events) }
    }
    await log.finishBackgroundWork()

    /// Each read is of a stream's every event, with its data.
    @Sendable func read(_ number: Int, in view: LogView) throws {
        var bytes = 0
        try view.forEach(.stream("customer-\(number * 7919 % streams)")) { bytes += $0.withDataBytes { $0.count } }
        precondition(bytes > 0)
    }
    func readInOneView(_ count: Int) async throws {
        try await log.withView { view in for number in 0..<count { try read(number, in: view) } }
    }
    // Both sides are warmed up.
    try await readInOneView(streams)
    await log.finishBackgroundWork()
    let viewTime = try await seconds { try await readInOneView(50_000) }
    let freshTime = try await seconds { for number in 0..<5000 { try await log.withView { try read(number, in: $0) } } }
    await log.close()
    return [
        "single": Double(singles.count) / singleTime, "batch": Double(batches * 1000) / batchTime,
        "view": 50_000 / viewTime, "fresh": 5000 / freshTime,
    ]
}
