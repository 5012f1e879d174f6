/// An event in a log.
///
/// Its properties are read on demand from the block that it was stored in, so passing it on is cheap. Keeping it
/// keeps that block, about 60 KB, in memory: to hold a few events from a long scan, keep their decoded values.
public struct RecordedEvent: Sendable {
    /// Room for a UUID with an ordinal after it.
    private static var usualIDBytes: Int { 48 }

    enum Storage {
        case block(Block)
        case loose(LooseEvents)
    }

    let storage: Storage
    var row: Int

    @inline(__always) init(_ storage: Storage, row: Int) {
        self.storage = storage
        self.row = row
    }

    @inline(__always) init(_ block: Block, row: Int) { self.init(.block(block), row: row) }

    /// An event outside any log: one that is staged, replayed or read from a file.
    /// `request` is the input's id, for an event that a server sent.
    package init(
        _ event: NewEvent, position: Int, version: Int, recorded: Timestamp, request: String? = nil, ordinal: Int = 0,
        cascadeCount: Int = 0
    ) {
        let loose = LooseEvents(
            event, position: position, version: version, recorded: recorded, request: request, ordinal: ordinal,
            cascadeCount: cascadeCount)
        self.init(.loose(loose), row: 0)
    }

    /// Makes an event as a log would hold it, to call a projection's `apply` in a test.
    ///
    /// ```swift
    /// let record = try RecordedEvent(NewEvent(Account.deposited(cents: 500), stream: "account-7"), position: 3)
    /// ```
    ///
    /// It is recorded at the event's time, or else now. An event that a log would refuse is the error `.invalidInput`.
    public init(_ event: NewEvent, position: Int = 1, version: Int = 1) throws {
        guard (1...Limits.position).contains(position), version >= 1 else {
            throw EventStoreError(.invalidInput, "Positions and versions count from 1, not \(min(position, version)).")
        }
        _ = try EventBatch([event])
        var named = event
        let recorded = event.time ?? .now
        named.id =
            event.id ?? EventID.generated(position: position, commit: Commit(count: 1, recorded: recorded, seed: 0))
        self.init(named, position: position, version: version, recorded: recorded)
    }

    /// Its place in the log, from 1.
    public var position: Int { pick({ $0.first &+ row }, { $0.rows[row].position }) }
    /// Its place in its stream, from 1.
    public var version: Int { pick({ $0.version(at: row) }, { $0.rows[row].version }) }
    /// The history that it belongs to.
    public var stream: String { withExtendedLifetime(self) { streamBytes.text } }
    /// What kind of thing happened.
    public var type: String { withExtendedLifetime(self) { typeBytes.text } }
    /// The id that it was given, or else a generated one. No other event of its stream has it.
    public var id: String {
        var buffer = ByteBuffer(capacity: Self.usualIDBytes)
        writeID(to: &buffer)
        return buffer.copyString()
    }
    /// Its tags, sorted.
    public var tags: [String] { (0..<tagCount).map { tagBytes(at: $0).text } }
    /// When it happened.
    public var time: Timestamp { pick({ $0.time(at: row) }, { $0.rows[row].time }) }
    /// When it was committed. This never decreases along the log.
    public var recorded: Timestamp { pick({ $0.commit(at: row).recorded }, { $0.rows[row].recorded }) }
    /// Its content as it was stored, or null if it was erased.
    public var data: JSON { withDataBytes { JSON(validated: $0) } }
    /// A JSON object about it.
    public var metadata: JSON {
        metadataBytes.isEmpty ? [:] : withExtendedLifetime(self) { JSON(validated: metadataBytes) }
    }
    /// The version of its data's shape, from 1.
    public var schemaVersion: Int { pick({ $0.schemaVersion(at: row) }, { $0.rows[row].schemaVersion }) }
    /// Whether its data and metadata have been erased.
    public var isErased: Bool { pick({ $0.isErased(at: row) }, { $0.rows[row].isErased }) }

    /// If a server sent it, the id of the input that began its cascade.
    public var request: String? {
        guard role.isFromServer else { return nil }
        var buffer = ByteBuffer(capacity: Self.usualIDBytes)
        switch storage {
        case .block(let block): block.writeID(at: row - ordinal, to: &buffer)
        case .loose(let loose): guard loose.writeInputID(at: row, to: &buffer) else { return nil }
        }
        return buffer.copyString()
    }

    /// If a server sent it, the id of the event that it answers.
    public var cause: String? { request.map { EventID.derived(from: $0, ordinal: lineage.cause) } }

    /// If a server sent it, that server's name.
    public var sender: String? { role.isFromServer ? lineage.sender : nil }

    /// Lends `body` the data as compact JSON, without a copy. The bytes must not outlive the call.
    @inlinable public func withDataBytes<Result>(_ body: (UnsafeRawBufferPointer) throws -> Result) rethrows -> Result {
        try withExtendedLifetime(self) { try body(dataBytes) }
    }

    /// The event as a Swift value, after former names and upcasts.
    ///
    /// Throws `.undecodable`, naming the position, if it is erased, of another type, or does not fit.
    public func decode<Event: DomainEvent>(_ type: Event.Type) throws -> Event {
        if let event = try decodeIfKnown(type) { return event }
        throw undecodable(
            type, isErased ? "it was erased." : role == .report ? "only its digest is kept." : "its type is another.")
    }

    /// As ``decode(_:)``, but nil for an erased event and for a type that `Event` does not have.
    public func decodeIfKnown<Event: DomainEvent>(_: Event.Type) throws -> Event? {
        try decodeIfKnown(using: Event.schema)
    }

    /// The values that the event stands for: usually one, several if it is split, and none if it is erased or unknown.
    public func decodeAll<Event: DomainEvent>(_: Event.Type) throws -> [Event] { try decodeAll(using: Event.schema) }

    package func decodeIfKnown<Event>(using schema: EventSchema<Event>) throws -> Event? {
        guard hasContent else { return nil }
        defer { withExtendedLifetime(self) {} }
        do {
            return try schema.decode(type: typeBytes, data: dataBytes, schemaVersion: schemaVersion)
        } catch {
            throw undecodable(Event.self, because: error)
        }
    }

    package func decodeAll<Event>(using schema: EventSchema<Event>) throws -> [Event] {
        guard hasContent else { return [] }
        defer { withExtendedLifetime(self) {} }
        do {
            return try schema.decodeAll(type: typeBytes, data: dataBytes, schemaVersion: schemaVersion)
        } catch {
            throw undecodable(Event.self, because: error)
        }
    }

    /// The same event in memory of its own.
    var detached: RecordedEvent {
        RecordedEvent(
            NewEvent(copying: self), position: position, version: version, recorded: recorded, request: request,
            ordinal: ordinal, cascadeCount: cascadeCount)
    }

    /// False for an erased event, and for a report, of which only a digest is kept.
    package var hasContent: Bool { !isErased && role != .report }

    // MARK: Without allocating. The bytes are valid while the event lives.

    package var typeBytes: Bytes { pick({ $0.type(at: row) }, { $0[$0.rows[row].type] }) }
    package var streamBytes: Bytes { pick({ $0.stream(at: row) }, { $0[$0.rows[row].stream] }) }
    /// Empty for `{}`.
    package var metadataBytes: Bytes { pick({ $0.metadata(at: row) }, { $0[$0.rows[row].metadata] }) }
    package var tagCount: Int { pick({ $0.tagCount(at: row) }, { $0.rows[row].tagCount }) }
    package func tagBytes(at index: Int) -> Bytes { pick({ $0.tag(index, at: row) }, { $0.tag(index, at: row) }) }

    @usableFromInline package var dataBytes: UnsafeRawBufferPointer {
        let stored = pick({ $0.data(at: row) }, { $0[$0.rows[row].data] })
        let null: StaticString = "null"
        return stored.isEmpty ? Bytes(start: null.utf8Start, count: 4) : stored
    }

    package func writeID(to output: inout ByteBuffer) {
        switch storage {
        case .block(let block): block.writeID(at: row, to: &output)
        case .loose(let loose): loose.writeID(at: row, to: &output)
        }
    }

    package var role: Role { pick({ $0.role(at: row) }, { $0.rows[row].role }) }
    /// Its place in its cascade. An input's is 0.
    package var ordinal: Int { pick({ $0.ordinal(at: row) }, { $0.rows[row].ordinal }) }
    /// On an input: how many events follow it.
    package var cascadeCount: Int { pick({ $0.cascadeCount(at: row) }, { $0.rows[row].cascadeCount }) }

    package var lineage: Lineage {
        Lineage(
            role: role, cause: pick({ $0.cause(at: row) }, { $0.rows[row].cause }),
            sender: pick({ $0.sender(at: row).text }, { $0[$0.rows[row].sender].text }))
    }

    @inline(__always) private func pick<Value>(_ stored: (Block) -> Value, _ loose: (LooseEvents) -> Value) -> Value {
        switch storage {
        case .block(let block): stored(block)
        case .loose(let event): loose(event)
        }
    }

    @inline(never)
    func undecodable(_ target: Any.Type, because error: any Error) -> EventStoreError {
        undecodable(target, (error as? DecodingError)?.reason ?? "\(error)")
    }

    private func undecodable(_ target: Any.Type, _ reason: String) -> EventStoreError {
        EventStoreError(
            .undecodable,
            "The \(type.debugDescription) event at position \(position) does not decode as \(target): \(reason)")
    }
}

extension NewEvent {
    /// Everything about a recorded event but its place in the log.
    package init(copying record: RecordedEvent) {
        self.init(
            type: record.type, stream: record.stream, data: record.data, id: record.ordinal == 0 ? record.id : nil,
            time: record.time, tags: record.tags, metadata: record.metadata)
        schemaVersion = record.schemaVersion
        lineage = record.lineage
        isErased = record.isErased
    }
}
