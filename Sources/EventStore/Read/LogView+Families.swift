/// The stored types of a Swift type's own family that it cannot read, as one catalog shows them.
struct Strangers: Sendable {
    /// Each with the advice for a reader that meets it.
    private(set) var own: [String: String] = [:]
    /// Those of Swift types that have other names and share some events with it, with those names. Such a type may be
    /// another version of this one, or this one may mean to read only a part of it.
    private(set) var doubtful: [String: String] = [:]

    init(to schema: any AnyEventSchema, among catalog: NameCatalog) {
        guard let reader = schema.family else { return }
        let names = schema.names
        func reads(_ type: String) -> Bool { names.name(ofStored: type) != nil }
        for family in catalog.families where family.isSame(as: reader) || family.types.contains(where: reads) {
            for type in family.types where !names.accounts(for: type) {
                let latest = family.renames[type] ?? type
                if let known = family.renames.filter({ $0.value == type }).keys.sorted().first(where: reads) {
                    own[type] = "A later version has renamed \(known.debugDescription) to that. Run that version."
                } else if reads(latest) {
                    own[type] = "It has been renamed to \(latest.debugDescription). Add it to `formerNames`."
                } else if family.isSame(as: reader) {
                    own[type] =
                        "If a later version wrote it, run that version. If the case was renamed, add it to `formerNames`. If "
                        + "it no longer matters, add an `EventSplit` that makes no events of it."
                } else {
                    doubtful[type] = family.swiftName
                }
            }
        }
    }
}

extension LogView {
    /// Throws if a matching event belongs to a Swift type's family, and that type would skip it.
    ///
    /// - Parameter reader: Who reads with that type. It begins a sentence.
    package func requireReadable(_ query: Query, as schema: any AnyEventSchema, by reader: @autoclosure () -> String)
        throws
    {
        guard let strangers = try strangers(to: schema) else { return }
        if let found = try firstEvent(of: Array(strangers.own.keys), matching: query) {
            throw EventStoreError(
                .undecodable,
                "\(reader()) cannot go on: the \(found.type.debugDescription) event at position \(found.position) is one of "
                    + "\(schema.swiftType), which does not have it in this version. \(strangers.own[found.type] ?? "")")
        }
        let doubts = strangers.doubtful.filter { context.types.isInDoubt($0.value, for: schema) }
        guard let found = try firstEvent(of: Array(doubts.keys), matching: query), let other = doubts[found.type] else {
            return
        }
        context.types.settleDoubt(other, for: schema)
        warn(
            "\(reader()) skips the \(found.type.debugDescription) event at position \(found.position). It is one of \(other), "
                + "which shares other events with \(schema.swiftType). If it is not meant to be read, name the types that "
                + "are in the filter.")
    }

    /// Nil if there are none.
    func strangers(to schema: any AnyEventSchema) throws -> Strangers? {
        guard log.active.segment.header.features.contains(.eventNames) || log.tail != nil else { return nil }
        return context.types.strangers(to: schema, among: try log.names())
    }

    /// The same query, in which each type also stands for the names that any program has had for it.
    func includingRenames(_ query: Query) throws -> Query {
        guard query.namesTypes, case let catalog = try log.names(), !catalog.families.isEmpty else {
            return query
        }
        return query.replacingTypes(kept: { $0 + catalog.otherNames(of: $0) }, excluded: \.self)
    }

    private func firstEvent(of types: [String], matching query: Query) throws -> RecordedEvent? {
        guard !types.isEmpty else { return nil }
        var scan = scan(try includingRenames(query.unordered).types(types), payloads: false)
        while let run = try scan.next() {
            if let found = run.first(where: \.hasContent) { return found }
        }
        return nil
    }
}
