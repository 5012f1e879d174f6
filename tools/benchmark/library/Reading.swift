import EventStoreEncryption

#if canImport(FoundationEssentials)
    import FoundationEssentials
#else
    import Foundation
#endif

/// Touches each payload as the peers' program does: its length and its last byte.
private struct Tally: Equatable {
    var events = 0
    var bytes = 0

    mutating func add(_ event: RecordedEvent) {
        events += 1
        bytes += event.withDataBytes { $0.count + Int($0[$0.count - 1]) }
    }
}

/// Each row opens a handle of its own, so that none gains from what another has in memory.
///
/// The streams are read in three states of the store, which has no copies by stream at first. A read-only handle cannot
/// make any. The next handle makes them as it reads, and the last finds them made.
func measureReading(path: String, streamsFile: String) async throws -> [String: Double] {
    let streams = try String(contentsOfFile: streamsFile, encoding: .utf8).split(separator: "\n").map {
        Query.stream(String($0))
    }
    var figures: [String: Double] = [:]
    var tallies: [Tally] = []

    func open(isReadOnly: Bool = false) async throws -> EventLog {
        var options = EventLog.Options()
        options.isReadOnly = isReadOnly
        options.key = try ProcessInfo.processInfo.environment["TODOLOG_KEY_FILE"].map(
            EncryptionKey.init(contentsOfFile:))
        return try await EventLog.open(at: path, options: options)
    }

    func measure(_ name: String, _ queries: [Query], isReadOnly: Bool = false, awaiting: Bool = false) async throws {
        let log = try await open(isReadOnly: isReadOnly)
        var tally = Tally()
        let time = try await seconds {
            tally = try await awaiting ? readEach(queries, in: log) : readInView(queries, in: log)
        }
        await log.close()
        figures[name] = Double(queries.count == 1 ? tally.events : queries.count) / time
        tallies.append(tally)
    }

    try await measure("scan", [.all])
    try await measure("async scan", [.all], awaiting: true)
    try await measure("uncopied stream", streams, isReadOnly: true)
    try await measure("first stream", streams)
    // Streams with few events each take more reads than one round has before their copies are due.
    let log = try await open()
    for _ in 0..<20 { _ = try await readInView(streams, in: log) }
    await log.close()
    try await measure("stream", streams)
    try await measure("async stream", streams, awaiting: true)
    precondition(tallies[0] == tallies[1] && tallies[2].events >= streams.count)
    precondition(tallies[3...].allSatisfy { $0 == tallies[2] })
    return figures
}

private func readInView(_ queries: [Query], in log: EventLog) async throws -> Tally {
    try await log.withView { view in
        var tally = Tally()
        for query in queries { try view.forEach(query) { tally.add($0) } }
        return tally
    }
}

private func readEach(_ queries: [Query], in log: EventLog) async throws -> Tally {
    var tally = Tally()
    for query in queries {
        for try await event in log.read(query) { tally.add(event) }
    }
    return tally
}

private struct TaskData: Codable {
    let id, title, user: String
    let priority: Int
    let done: Bool
}

private enum TaskEvent: DomainEvent {
    case created(TaskData)
    case renamed(TaskData)
    case completed(TaskData)
    case reopened(TaskData)
    case viewed(TaskData)

    enum CodingKeys: String, CodingKey {
        case created = "Created"
        case renamed = "Renamed"
        case completed = "Completed"
        case reopened = "Reopened"
        case viewed = "Viewed"
    }
}

private struct Priorities: Projection {
    /// No snapshot of an earlier run matches.
    var run = Int.random(in: 0..<1 << 50)
    var sum = 0

    mutating func apply(_ event: TaskEvent, _ record: RecordedEvent) {
        switch event {
        case .created(let data), .renamed(let data), .completed(let data), .reopened(let data), .viewed(let data):
            sum += data.priority
        }
    }
}

/// Ours reads the log, unpacks it and decodes an enum. Foundation gets the payloads ready in memory.
func measureDecoding(log: EventLog) async throws -> [String: Double] {
    var (ours, theirs) = (0, 0)
    let ourTime = try await seconds { ours = try await log.state(of: Priorities()).sum }
    let payloads = try await log.withView { view in
        var payloads: [Data] = []
        try view.forEach(.streams(prefix: "task")) { payloads.append($0.withDataBytes { Data($0) }) }
        return payloads
    }
    let decoder = JSONDecoder()
    let theirTime = try await seconds {
        for payload in payloads { theirs += try decoder.decode(TaskData.self, from: payload).priority }
    }
    precondition(ours == theirs)
    return ["decode": Double(payloads.count) / ourTime, "foundation": Double(payloads.count) / theirTime]
}

/// The median time of each small job, at random places in a log of `count` events with ids and tags.
func measureLookups(path: String, count: Int) async throws -> [String: Double] {
    // Picking the samples has a handle of its own, and so has each job. None gains from what another has read.
    let samples = try await EventLog.open(at: path).withView { view in
        try (0..<1000).flatMap { _ in try view.events(.all.after(.random(in: 0..<count)).limit(1)) }
            .map { NewEvent(type: $0.type, stream: $0.stream, data: $0.data, id: $0.id, tags: $0.tags) }
    }
    func median(_ job: (EventLog, NewEvent) async throws -> Bool) async throws -> Double {
        let log = try await EventLog.open(at: path)
        var times: [Double] = []
        for sample in samples {
            var isRight = false
            times.append(try await seconds { isRight = try await job(log, sample) })
            precondition(isRight)
        }
        return times.sorted()[times.count / 2]
    }
    return [
        "open": try await median { _, _ in try await EventLog.open(at: path).position >= count },
        "read one stream": try await median { log, sample in
            try await log.withView { try !$0.events(.stream(sample.stream)).isEmpty }
        },
        "tag query": try await median { log, sample in
            try await log.withView { try $0.events(.tags(sample.tags)).count == 10 }
        },
        "id check": try await median { try await $0.append([$1]).duplicates == 1 },
        "append": try await median { try await $0.append([NewEvent(type: "t", stream: $1.stream)]).appended == 1 },
    ]
}
