import EventAnalytics
import EventBus
import EventFormats
import EventReplay
import EventStore
import EventStoreSQLite
import Foundation

/// Parcels on their way. Unlike the other workloads' events, these have nested values and long texts outside ASCII.
private enum Parcel: DomainEvent {
    struct Address: Codable {
        let lines: [String]
        let latitude, longitude: Double
    }

    case posted(to: Address, note: String?)
    case scanned(depot: Int, grams: Int)
}

/// Its state grows with the log.
private struct Depots: Server {
    var grams: [Int: Int] = [:]

    mutating func apply(_ event: Parcel, _ record: RecordedEvent) {
        if case .scanned(let depot, let weight) = event { grams[depot, default: 0] += weight }
    }

    func respond(to event: Parcel, _ context: Context) -> [Parcel] {
        if case .posted = event { [.scanned(depot: grams.count, grams: 1)] } else { [] }
    }
}

private struct Journey: Projection {
    let stream: String
    var scans = 0

    var filter: Query { .stream(stream) }

    mutating func apply(_ event: Parcel, _ record: RecordedEvent) { scans += 1 }
}

private struct Scans: TableProjection {
    static let schema = "create table scans(parcel text, depot integer); create index by_depot on scans(depot)"

    func apply(_ event: Parcel, _ record: RecordedEvent, in db: Database) throws {
        if case .scanned(let depot, _) = event {
            try db.execute("insert into scans values (?, ?)", record.stream, depot)
        }
    }
}

/// Times the public calls, by CPU time. One that handles a single thing is made once for every hundred events.
private final class Calls {
    var figures: [String: Double] = [:]
    let folder: String
    let count: Int
    let log: EventLog

    init(folder: String, count: Int) async throws {
        self.folder = folder
        self.count = count
        var options = EventLog.Options()
        options.onDiagnostic = { _ in }
        log = try await EventLog.open(at: folder + "/log", options: options)
    }

    func stream(_ number: Int) -> String { "parcel-\(number &* 7919 % (count / 8))" }

    func parcel(_ number: Int) -> Parcel {
        let address = Parcel.Address(lines: ["улица \(number)", "東京都"], latitude: Double(number) / 7, longitude: 0.1)
        return number.isMultiple(of: 4)
            ? .posted(to: address, note: String(repeating: "εύθραυστο ", count: number % 40))
            : .scanned(depot: number % (count / 50), grams: number)
    }

    func time(_ name: String, _ work: () async throws -> Void) async throws {
        let start = clock()
        try await work()
        await log.finishBackgroundWork()
        figures[name] = Double(clock() - start) / Double(CLOCKS_PER_SEC)
    }

    func timeEach(_ name: String, _ work: (Int) async throws -> Void) async throws {
        try await time(name + ", many times") { for number in 0..<count / 100 { try await work(number) } }
    }

    func write() async throws {
        try await time("`append` of a thousand events at a time") {
            for first in stride(from: 0, to: count, by: 1000) {
                try await log.append(
                    (first..<first + 1000).map {
                        try NewEvent(parcel($0), stream: stream($0), tags: ["van:\($0 / 40)"])
                    })
            }
        }
        try await timeEach("`append` with an id") {
            try await log.append(parcel($0), to: stream($0), id: "retry-\($0)")
        }
        try await timeEach("`append` with a condition on a tag") { number in
            let event = try NewEvent(parcel(number), stream: stream(number), tags: ["claim:\(number)"])
            try await log.append([event], if: [.noEvents(matching: .tags("claim:\(number)"), after: 0)])
        }
        try await timeEach("`decide`") { number in
            let event = try NewEvent(parcel(number), stream: stream(number))
            try await log.decide(on: Journey(stream: stream(number))) { _ in [event] }
        }
    }

    func read() async throws {
        try await time("`read`") { for try await record in log.read() { _ = record.id } }
        try await time("`read` with decoding") { for try await _ in log.read(Parcel.self) {} }
        try await time("`follow`") { for try await _ in log.follow(.all.through(count)) {} }
        try await time("`changes`") {
            for try await change in log.changes(after: nil) where change.isCaughtUp { break }
        }
        try await time("`streams`") { _ = try await log.streams() }
        try await time("`state`") { _ = try await log.state(of: Depots()) }
        try await time("`state` at a position") { _ = try await log.state(of: Depots(), at: count / 2) }
        try await time("`states`") { for try await _ in log.states(of: Depots()) { break } }
        try await timeEach("`version`") { _ = try await log.version(of: stream($0)) }
        try await timeEach("`read` of a stream's last event") {
            for try await _ in log.read(.stream(stream($0)).backward().limit(1)) {}
        }
        try await timeEach("`read` of a tag") { for try await _ in log.read(.tags("van:\($0)")) {} }
        try await timeEach("`state` of a stream") { _ = try await log.state(of: Journey(stream: stream($0))) }
        try await timeEach("`hasForgotten`") { _ = try await log.hasForgotten("customer:\($0)") }
        try await time("A consumer's `run`") { try await log.consumer("all", of: .all.through(count)).run { _ in } }
        try await timeEach("A consumer's `acknowledge`") { try await log.consumer("each").acknowledge(through: $0) }
        try await time("`Analysis.groups`") {
            _ = try await log.withView { try Analysis(of: $0).groups(by: ["data.depot"], measure: "data.grams") }
        }
    }

    func copy() async throws {
        try await time("`export`") { _ = try await log.export(to: folder + "/export.jsonl") }
        try await time("`load`") {
            let copy = try await EventLog.open(at: folder + "/copy")
            _ = try await copy.load(files: [folder + "/export.jsonl"])
            await copy.close()
        }
        var model: ReadModel<Scans>?
        try await time("A read model's build") {
            model = try await ReadModel(Scans(), of: log, at: folder + "/scans.db")
        }
        try await timeEach("A read model's `query`") { number in
            let _: [String]? = try await model?.query("select parcel from scans where depot = ? limit 10", number)
        }
        await model?.close()
    }

    func send() async throws {
        let bus = try await Bus(.open(at: folder + "/bus"), stream: "parcels", servers: [Depots()], session: "run")
        try await timeEach("A bus's `send`") { try await bus.send(parcel(4 * $0)) }
        try await timeEach("A bus's `state`") { _ in _ = try await bus.state(of: Depots.self) }
        var session: Session?
        try await time("`session`") {
            session = try await bus.log.session(named: "run", stream: "parcels", on: [Depots()])
        }
        try await time("A session's `replay`") { _ = try session?.replay(on: [Depots()]) }
        try await time("A session's `redacted`") { _ = try session?.redacted(on: [Depots()]) }
        await bus.log.close()
    }
}

/// The calls of upkeep are left out, since each has a command that does nothing else.
func measureCalls(folder: String, count: Int) async throws -> [String: Double] {
    let calls = try await Calls(folder: folder, count: count)
    try await calls.write()
    try await calls.read()
    try await calls.copy()
    try await calls.send()
    return calls.figures
}
