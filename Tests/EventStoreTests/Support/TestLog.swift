import EventStore
import EventStoreJetStream
import EventStorePostgres
import EventStoreTestSupport
import Foundation

/// A new, empty log, which any number of handles can be opened on. The tests of the API get theirs from here.
///
/// If `$TODOLOG_TEST_NODES` lists a cluster's nodes or names a database, it is a shared log there, and each handle has a cache of its own.
struct TestLog: Sendable {
    let files = MemoryFileSystem()
    private let name = "test-\(UInt64.random(in: 0 ... .max))"

    /// Segments are small, so that ordinary tests cross them.
    func open(segmentBytes: Int = 16 << 10) throws -> EventLog {
        guard let nodes = ProcessInfo.processInfo.environment["TODOLOG_TEST_NODES"] else {
            return try Self.open(in: files, segmentBytes: segmentBytes)
        }
        let sharing = try Sharing(
            PostgresLog.takes(nodes) ? PostgresLog("\(nodes)?log=\(name)") : Cluster("\(nodes)/\(name)").log())
        return try Self.open(in: MemoryFileSystem(), segmentBytes: segmentBytes, sharing: sharing)
    }

    static func open(in files: MemoryFileSystem, segmentBytes: Int = 16 << 10, sharing: Sharing? = nil) throws
        -> EventLog
    {
        var options = Store.Options(segmentBytes: segmentBytes)
        (options.files, options.sharing) = (files, sharing)
        return EventLog(try Store.open(at: "/log", options: options))
    }
}

/// A log in memory whose diagnostics are kept.
struct HeardLog {
    let log: EventLog
    private let heard = Guarded<[Diagnostic]>([])

    init(at path: String? = nil, _ configure: (inout EventLog.Options) -> Void = { _ in }) async throws {
        var options = EventLog.Options()
        options.onDiagnostic = { [heard] diagnostic in heard.withLock { $0.append(diagnostic) } }
        configure(&options)
        log = if let path { try await EventLog.open(at: path, options: options) } else { .inMemory(options: options) }
    }

    func messages(_ kind: Diagnostic.Kind) -> [String] {
        heard.withLock { $0.filter { $0.kind == kind }.map(\.message) }
    }
}

/// Lends `body` a new folder on the real disk.
func withFolder(_ body: (String) async throws -> Void) async throws {
    let path = NSTemporaryDirectory() + "event-store-test-\(UUID())"
    try FileManager.default.createDirectory(atPath: path, withIntermediateDirectories: true)
    defer { try? FileManager.default.removeItem(atPath: path) }
    try await body(path)
}

extension EventLog {
    func all(_ query: Query = .all) async throws -> [RecordedEvent] {
        try await read(query).reduce(into: []) { $0.append($1) }
    }

    func positions(_ query: Query = .all) async throws -> [Int] { try await all(query).map(\.position) }
}

extension NewEvent {
    static func ticks(_ numbers: Range<Int>, stream: String = "s", tags: [String] = []) -> [NewEvent] {
        numbers.map { NewEvent(type: "tick", stream: stream, data: ["n": JSON($0)], tags: tags) }
    }
}

/// The store's error that `body` throws, or nil.
func storeError(_ body: () async throws -> Void) async -> EventStoreError? {
    do {
        try await body()
        return nil
    } catch {
        return error as? EventStoreError
    }
}

enum Posting: DomainEvent, Equatable {
    case deposited(cents: Int)
    case withdrew(cents: Int)
}

struct Balances: Projection, Equatable {
    var cents: [String: Int] = [:]

    mutating func apply(_ event: Posting, _ record: RecordedEvent) {
        switch event {
        case .deposited(let amount): cents[record.stream, default: 0] += amount
        case .withdrew(let amount): cents[record.stream, default: 0] -= amount
        }
    }
}

extension SeededGenerator {
    mutating func below(_ limit: Int) -> Int { Int(next() % UInt64(limit)) }
    mutating func oneIn(_ count: Int) -> Bool { below(count) == 0 }
}
