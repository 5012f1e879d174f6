import EventBus
import EventStore

/// A session whose process ended while its servers, or its loop's reducer, were running an input.
///
/// ```swift
/// for crash in try await log.crashedSessions() {
///     try await crash.session(on: [Teller()]).write(to: "crash-\(crash.id).jsonl")
///     try await crash.dismiss()
/// }
/// ```
///
/// The fatal input is not in the log, and no bus runs it again. It is kept beside the log until it is dismissed, until
/// any erase, or until 32 later crashes have come. A backup leaves it out, and a power cut may lose it.
public struct CrashedSession: Sendable, Identifiable {
    /// The input that was being run, at the position where it would have been recorded.
    ///
    /// A loop's events get their positions when they are committed, so there the position is 0.
    public let input: RecordedEvent

    private let crash: PendingInputs.Crash
    private let store: Store

    /// Sixteen hexadecimal digits that tell it from the log's other crashes, in every process.
    public var id: String {
        let digits = String(crash.checksum, radix: 16)
        return String(repeating: "0", count: 16 - digits.count) + digits
    }

    /// The stream of the bus or the recorded loop.
    public var stream: String { crash.heading.stream }

    /// The name that the session was recorded under, if any.
    public var name: String? {
        input.tags.first { $0.hasPrefix(ServerSet.sessionTagPrefix) }
            .map { String($0.dropFirst(ServerSet.sessionTagPrefix.count)) }
    }

    /// When the process ended.
    public var time: Timestamp { crash.time }

    /// The session up to the crash. Its last input is the fatal one, which has no cascade and is not run here.
    ///
    /// Inputs that came just before it and were not committed yet belong to the session too. The servers survived
    /// those, and run them again here to give them their cascades.
    ///
    /// - Parameter servers: In their initial states. For a loop, pass ``RecordableState/servers``.
    /// - Throws: `EventStoreError` if these are the servers of another bus, or the log has lost the session's events.
    public func session(on servers: [any Server]) async throws -> Session {
        try await Executor.run { try export(servers: servers).session }
    }

    /// Forgets the crash, for all processes. A session that was made of it stays whole.
    public func dismiss() async throws {
        try await Executor.run { try remove() }
    }

    // MARK: For a program that may block

    /// As ``EventStore/EventLog/crashedSessions()``.
    package static func all(in store: Store) throws -> [CrashedSession] {
        let crashes = try PendingInputs.crashes(in: store)
        guard !crashes.isEmpty else { return [] }
        // A power cut, or a copy of a busy store, can leave a file that blames an input which went on to be committed.
        return try store.read { view in try crashes.filter { try !view.holds($0.fatal) } }
            .map { CrashedSession(input: $0.fatal.record, crash: $0, store: store) }
    }

    /// As ``dismiss()``.
    package func remove() throws { try PendingInputs.dismiss(crash, in: store) }

    /// As ``session(on:)``.
    package func export(servers: [any Server]) throws -> (session: Session, contents: LogExcerpt.Contents) {
        try store.read { try export(servers: servers, from: $0) }
    }

    private func export(servers: [any Server], from view: LogView) throws -> (Session, LogExcerpt.Contents) {
        guard crash.heading.after <= view.position else {
            throw EventStoreError(
                .invalidInput,
                """
                The crash came after position \(crash.heading.after), and the log now ends at \(view.position). \
                Its session cannot be made, so dismiss it.
                """)
        }
        let (through, uncommitted) = try committedPart(in: view)
        let before = view.upTo(through)
        let excerpt = try LogExcerpt(before, named: name, orAfter: crash.heading.since)
        var tail = Tail(position: through, in: before)
        var (session, contents) = try excerpt.export(
            servers: servers, stream: stream,
            atEnd: { set in
                for entry in uncommitted { try tail.run(entry, on: set) }
                try tail.end(in: crash.fatal, for: set)
            })
        contents.inputs += tail.steps.count
        session.header.name = name
        return (session.ending(in: tail.steps), contents)
    }

    /// A loop's events are committed behind it, so the log may have got the first of the kept ones after all.
    private func committedPart(in view: LogView) throws -> (through: Int, rest: ArraySlice<PendingInputs.Entry>) {
        var through = crash.heading.after
        var rest = crash.survived[...]
        guard crash.fatal.position == 0 else { return (through, rest) }
        for record in try view.events(Query.stream(stream).after(through).limit(2 * rest.count + 1))
        where record.role == .input {
            guard let next = rest.first, next.event.type == record.type, next.event.time == record.time else { break }
            rest.removeFirst()
            through = record.position + record.cascadeCount
        }
        return (through, rest)
    }
}

extension EventLog {
    /// The sessions that ended in a trap and have not been dismissed, oldest first. Ask at launch.
    ///
    /// An input that a live process is running is not among them.
    public func crashedSessions() async throws -> [CrashedSession] {
        try await Executor.run { [store] in try CrashedSession.all(in: store) }
    }
}

/// The steps of a crashed session that the log does not hold.
private struct Tail {
    private var assembler = StepAssembler()
    private(set) var steps: [Step] = []

    /// The last position so far.
    private var position: Int

    /// The last version of each stream that the steps so far have added to.
    private var versions: [[UInt8]: Int] = [:]
    private let view: LogView

    init(position: Int, in view: LogView) {
        self.position = position
        self.view = view
    }

    mutating func run(_ entry: PendingInputs.Entry, on servers: ServerSet) throws {
        let event = try placed(entry)
        guard event.role == .input else {
            try servers.apply(event)
            return add([event])
        }
        add(try servers.run(event, lastVersion: lastVersion(of:)).map(\.record))
    }

    mutating func end(in fatal: PendingInputs.Entry, for servers: ServerSet) throws {
        let event = try placed(fatal)
        guard fatal.position == 0 || event.role != .input || servers.knows(event) else {
            throw EventStoreError(
                .invalidInput,
                "None of these servers knows \(event.type), the fatal input. Pass those of \(servers.stream).")
        }
        add([event])
        if let last = assembler.finish() { steps.append(last) }
    }

    private mutating func add(_ events: [RecordedEvent]) {
        for event in events {
            if let step = assembler.add(event) { steps.append(step) }
            position = event.position
            versions[Array(event.stream.utf8)] = event.version
        }
    }

    private func lastVersion(of stream: String) throws -> Int {
        try versions[Array(stream.utf8)] ?? view.version(of: stream)
    }

    /// The event where it was to be recorded, unless it had no place yet or a longer cascade has now taken it.
    private func placed(_ entry: PendingInputs.Entry) throws -> RecordedEvent {
        var entry = entry
        if entry.position == 0 {
            entry.version = try lastVersion(of: entry.event.stream) + 1
            entry.event.id = "uncommitted-\(position + 1)"
            entry.event.lineage = .input
        }
        entry.position = max(entry.position, position + 1)
        return entry.record
    }
}

extension Session {
    /// The session with more steps, of which the last is fatal. It promises no final states, since it reached none.
    fileprivate func ending(in tail: [Step]) -> Session {
        var header = header
        header.events = header.events.map { $0 + tail.reduce(0) { $0 + $1.events.count } }
        header.fatalPosition = tail.last?.first.position
        for index in header.servers.indices { header.servers[index].ending = nil }
        return Session(header: header) { [open] in JoinedSteps(try open(), then: tail) }
    }
}

private final class JoinedSteps: StepSource {
    private var first: (any StepSource)?
    private let second: StepList

    init(_ first: any StepSource, then second: [Step]) {
        self.first = first
        self.second = StepList(second)
    }

    func next() throws -> Step? {
        if let step = try first?.next() { return step }
        first = nil
        return second.next()
    }
}

extension LogView {
    fileprivate func holds(_ entry: PendingInputs.Entry) throws -> Bool {
        guard entry.position > 0 else { return false }
        return try events(Query.all.after(entry.position - 1).through(entry.position))
            .contains { $0.id == entry.record.id && $0.recorded == entry.recorded }
    }
}
