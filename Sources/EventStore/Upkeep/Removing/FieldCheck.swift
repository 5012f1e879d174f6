/// Makes sure that an app can still read the events whose fields an erase sets to null.
struct FieldCheck {
    private let intent: Alteration
    private let schemas: [any AnyEventSchema]
    /// The Swift type of each stored type that some program has written from one. Nil if those are not asked about.
    private let owners: [String: String]?

    init(of intent: Alteration, _ request: EraseRequest, in view: LogView) throws {
        if let field = intent.fields.first(where: { !Self.isPath($0) }) {
            throw EventStoreError(
                .invalidInput,
                "A field is a path that begins with `data.` or `metadata.`, and \(field.debugDescription) is none.")
        }
        self.intent = intent
        schemas = request.schemas + view.context.types.schemas
        let families = intent.fields.isEmpty ? [] : try view.log.active.names().families
        let pairs = families.flatMap { family in family.types.map { ($0, family.swiftName) } }
        owners = request.isForced ? nil : Dictionary(pairs) { first, _ in first }
    }

    func check(_ rows: [Int], of block: Block) throws {
        guard !intent.fields.isEmpty else { return }
        for row in rows {
            let event = RecordedEvent(block, row: row)
            guard block.replacement(at: row, by: intent)?.byteCount ?? 0 <= Limits.eventBytes else {
                throw refusal(event, "would be larger than 16 MiB with null there. Erase it whole.")
            }
            let data = intent.blanking(event.data, as: "data", ofType: event.type)
            if data.bytes != event.data.bytes { try check(event, becoming: data) }
        }
    }

    private func check(_ event: RecordedEvent, becoming data: JSON) throws {
        let old = WorkType.appEvent(in: (event.type, event.data, event.schemaVersion))
        let new = WorkType.appEvent(in: (event.type, data, event.schemaVersion))
        let readers = schemas.filter { $0.names.name(ofStored: old.type) != nil }
        for schema in readers where (try? schema.modernized(new)) == nil && (try? schema.modernized(old)) != nil {
            throw refusal(
                event, "would no longer decode as \(schema.swiftType). Make that value optional, or erase it whole.")
        }
        guard readers.isEmpty, let owners, let owner = owners[old.type] ?? (event.role == .plain ? nil : "a bus")
        else {
            return
        }
        throw refusal(
            event,
            "is read by \(owner), which may not take null there. Erase the field from that app, and name its event types.",
            remedy: .forceFields)
    }

    private func refusal(_ event: RecordedEvent, _ flaw: String, remedy: EventStoreError.Remedy? = nil)
        -> EventStoreError
    {
        EventStoreError(
            .invalidInput,
            "The \(event.type.debugDescription) event at position \(event.position) \(flaw) Nothing was erased.",
            remedy: remedy)
    }

    private static func isPath(_ field: String) -> Bool {
        ["data.", "metadata."].contains { field.hasPrefix($0) && field.utf8.count > $0.utf8.count }
    }
}
