/// Shows old events as today's code would store them, to a reader that goes by stored types and JSON.
///
/// It follows the former names, upcasts and splits of some Swift types. Other events only get their latest names.
package struct Upcasts: Sendable {
    private let schemas: [any AnyEventSchema]

    /// Of the types that none of the Swift types reads.
    package private(set) var renames = Renames()

    init(schemas: [any AnyEventSchema]) { self.schemas = schemas }

    package init(of types: [any DomainEvent.Type], in view: LogView) throws {
        self.init(schemas: types.filter { $0 != AnyEvent.self }.map { $0.anySchema })
        renames = try Renames(in: view).leavingOut { [schemas] former in
            schemas.contains { $0.names.name(ofStored: former) != nil }
        }
    }

    package var hasSwiftTypes: Bool { !schemas.isEmpty }

    /// The type that an event has once it is upcast, for any of the names that the type has had.
    package func latestName(of type: String) -> String {
        for names in schemas.map(\.names) {
            if let name = names.name(inQuery: type) { return names.storedType(of: name) }
        }
        return renames.name(of: type)
    }

    /// Whether one of the Swift types can write this stored type.
    package func declares(_ type: String) -> Bool { schemas.contains { $0.names.isWritten(type) } }

    /// The stored types that are now written at a version above the first, each with that version.
    package var raisedVersions: [String: Int] {
        let all = schemas.flatMap { schema in
            (schema.names.current ?? []).map { (schema.names.storedType(of: $0), schema.schemaVersion(of: $0)) }
        }
        return Dictionary(all.filter { $0.1 > 1 }, uniquingKeysWith: max)
    }

    /// The Swift types that another lacks, for a reader that already follows that one's renames.
    package func leavingOut(_ other: Upcasts) -> Upcasts {
        var rest = Upcasts(schemas: schemas.filter { schema in !other.schemas.contains { $0 === schema } })
        rest.renames = other.renames
        return rest
    }

    /// The query to judge upcast events by. Each type that it names stands for all the names that the type has had.
    package func renaming(_ query: Query) -> Query {
        schemas.reduce(renames.widening(query)) { $0.renamed(by: $1.names) }
    }

    /// The query that finds every stored event that may match once it is upcast.
    package func widening(_ query: Query) -> Query {
        schemas.reduce(renames.widening(query)) { $0.widened(by: $1.names) }
    }

    /// Whether any event that the query may match needs upcasting. It reads only envelopes.
    package func concern(_ query: Query, in view: LogView) throws -> Bool {
        let areListed = schemas.allSatisfy { $0.names.current != nil }
        guard !areListed || !changedTypes.isEmpty else { return false }
        var scan = view.scan(widening(query).types(ifAny: areListed ? changedTypes : []), payloads: false)
        while let run = try scan.next() {
            if run.contains(where: { owner(ofOld: $0) != nil }) { return true }
        }
        return false
    }

    /// A quick search, which looks only at the first event of each type that has changed.
    package func sampleOldEvent(among query: Query, in view: LogView) throws -> (type: String, owner: Any.Type)? {
        for type in changedTypes {
            var scan = view.scan(widening(query).types(type).limit(1), payloads: false)
            if let owner = try scan.next()?.first.flatMap(owner(ofOld:)) { return (type, owner.schema.swiftType) }
        }
        return nil
    }

    /// Upcasts a run of a scan for `widening(query)`, and passes on what then matches `query`.
    @inline(__always)
    package func forEachEvent(of run: EventRun, matching query: Query, _ body: (RecordedEvent) throws -> Void) throws {
        guard hasSwiftTypes || !renames.isEmpty else { return try run.forEachEvent(body) }
        for stored in run { try upgraded(stored).filter(query.matches).forEach(body) }
    }

    private var changedTypes: [String] {
        (schemas.flatMap(\.names.formerTypes) + raisedVersions.keys).sortedSetOfNames
    }

    private func owner(ofOld event: RecordedEvent) -> (schema: any AnyEventSchema, name: String)? {
        let type = event.type
        for schema in schemas {
            guard let name = schema.names.name(ofStored: type) else { continue }
            if schema.isOld(type: renames.name(of: type), schemaVersion: event.schemaVersion, readAs: name) {
                return (schema, name)
            }
        }
        return nil
    }

    private func upgraded(_ stored: RecordedEvent) throws -> [RecordedEvent] {
        guard let (schema, name) = owner(ofOld: stored) else {
            return [
                renames.latest[stored.type].map { stored.replaced(by: ($0, stored.data, stored.schemaVersion)) }
                    ?? stored
            ]
        }
        let forms: [EncodedEvent]
        do {
            forms =
                stored.hasContent
                ? try schema.upgraded((stored.type, stored.data, stored.schemaVersion), readAs: name)
                : [(schema.names.storedType(of: name), stored.data, schema.schemaVersion(of: name))]
        } catch {
            throw stored.undecodable(schema.swiftType, because: error)
        }
        return forms.map(stored.replaced(by:))
    }
}

extension RecordedEvent {
    fileprivate func replaced(by form: EncodedEvent) -> RecordedEvent {
        var event = NewEvent(copying: self)
        (event.type, event.data, event.schemaVersion) = form
        return RecordedEvent(
            event, position: position, version: version, recorded: recorded, request: request, ordinal: ordinal,
            cascadeCount: cascadeCount)
    }
}

extension LogView {
    /// Those of the Swift types that its handle has been used with.
    package var upcastsInUse: Upcasts { context.types.upcasts }

    /// Whether some program has said that it writes this type, though the log may have no such event.
    package func declares(type: String) throws -> Bool {
        try upcastsInUse.declares(type) || log.names().families.contains { $0.types.contains(type) }
    }
}
