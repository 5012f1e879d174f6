import EventStore

/// Takes in events as `read` prints them, and makes sure that each cascade among them is whole.
struct CopiedCascades {
    private struct Cascade {
        let request: String
        let count: Int
        var copied = 0
    }

    /// The keys that `EventLine` adds to an input event's seven.
    private static let printedKeys: [StaticString] = [
        "position", "version", "recorded", "role", "cascade", "schema", "erased", "pending",
    ]

    private var open: Cascade?

    var isOpen: Bool { open != nil }

    /// The kinds are checked too, so that a user's own keys of these names are not dropped.
    static func isOwnOutput(_ row: Row) -> Bool {
        guard row.other("position")?.kind == .number, row.other("version")?.kind == .number,
            let recorded = row.other("recorded")
        else { return false }
        return recorded.kind == .string && Timestamp(rfc3339: recorded.contents) != nil
    }

    mutating func add(_ row: Row, line: Int, to batch: InputBatch) throws {
        if row.others.count == 3, try Self.addPlain(row, line: line, to: batch) {
            try requireClosed()
            batch.inputCount += 1
            return
        }
        let event = try EventLine.parse(row.whole())
        if event.role.isFromServer {
            try follow(event)
        } else {
            try requireClosed()
            batch.inputCount += 1
            if event.cascadeCount > 0 { open = Cascade(request: event.id, count: event.cascadeCount) }
        }
        var copy = NewEvent(copying: event)
        let added = row.others.filter { key, _ in
            !Self.printedKeys.contains(where: key.hasText) && key.withText(EnvelopeKey.init(exactly:)) == nil
        }
        if !added.isEmpty { copy.metadata = copy.metadata.withSlice { Self.object(of: Array($0.members) + added) } }
        if event.role == .input { batch.copiedInputs.append((batch.events.count, event.version)) }
        try batch.events.append(copy)
        if !event.role.isFromServer { event.id.withBytes { batch.noteRow(id: $0, time: event.time, line: line) } }
    }

    @inline(__always)
    func requireClosed() throws {
        guard let open else { return }
        throw Self.half(
            "the request '\(open.request)' set off \(open.count.counting("event")), and only \(open.copied) came")
    }

    private mutating func follow(_ event: RecordedEvent) throws {
        guard var cascade = open, event.request == cascade.request, event.ordinal == cascade.copied + 1 else {
            try requireClosed()
            throw Self.half(
                "a server sent this event, but its request '\(event.request ?? "")' does not come before it")
        }
        cascade.copied += 1
        open = cascade.copied < cascade.count ? cascade : nil
    }

    /// The quick way for the usual line. Returns false, having done nothing, for any other.
    private static func addPlain(_ row: Row, line: Int, to batch: InputBatch) throws -> Bool {
        func plain(_ value: JSONSlice?) -> Bytes? {
            value.flatMap { $0.kind == .string && !$0.mayHaveEscapes ? $0.contents : nil }
        }
        guard let type = plain(row.type), let stream = plain(row.stream), let id = plain(row.id),
            let time = plain(row.time).flatMap(Timestamp.init(rfc3339:)), let tags = row.tags?.strings,
            let metadata = row.metadata, let data = row.data, !metadata.needsCompacting, !data.needsCompacting
        else { return false }
        try batch.events.append(
            type: type, stream: stream, id: id, time: time, tags: tags, metadata: metadata.bytes, data: data.bytes)
        batch.noteRow(id: id, time: time, line: line)
        return true
    }

    /// A key that comes again keeps its place, and takes the later value.
    private static func object(of members: [Row.Member]) -> JSON {
        var values = Dictionary(members.map { ($0.key.withText(Array.init), $0.value) }) { _, later in later }
        return JSON { text in
            var object = ObjectWriter(to: &text)
            for (key, _) in members {
                if let value = values.removeValue(forKey: key.withText(Array.init)) {
                    object.add((key, value), to: &text)
                }
            }
            object.end(to: &text)
        }
    }

    private static func half(_ cause: String) -> EventStoreError {
        .invalid("half a cascade: \(cause); copy whole cascades, with no filter that splits them")
    }
}
