import EventFormats
import EventStore

extension Stripe {
    /// As `read(_:matching:_:)`, with old events upgraded. A stripe that has none still uses its columns.
    func read(
        _ attributes: Set<Attribute>, matching query: Query, after upcasts: Upcasts, _ take: (Batch) throws -> Void
    )
        throws
    {
        guard upcasts.hasSwiftTypes else {
            return try read(attributes, matching: query) { try take($0.following(upcasts.renames)) }
        }
        // Splits give a stripe more rows than positions, so the origins are spread out to keep all rows in order.
        let start = first * 1024
        let query = query.after(first - 1).through(first + tuning.stripe - 1)
        guard try upcasts.concern(query, in: view) else {
            return try read(attributes, matching: query) { batch in
                var batch = batch.following(upcasts.renames)
                batch.origin += start - first
                try take(batch)
            }
        }
        var scan = view.scan(upcasts.widening(query))
        try makeBatches(of: attributes, origin: start, take) { () -> [RecordedEvent]? in
            guard let run = try scan.next() else { return nil }
            var events: [RecordedEvent] = []
            try upcasts.forEachEvent(of: run, matching: query) { events.append($0) }
            return events
        }
    }
}

extension Batch {
    /// Its column of types keeps its codes, which now stand for the latest names.
    fileprivate func following(_ renames: Renames) -> Batch {
        guard !renames.isEmpty, let types = columns[.field(.type)] else { return self }
        let names = types.values.map { $0?.text.text ?? "" }
        guard names.contains(where: { renames.latest[$0] != nil }) else { return self }
        var renamed = self
        renamed.columns[.field(.type)] = StoredColumn(types, meaning: ValueList(strings: names.map(renames.name(of:))))
        return renamed
    }
}

extension Attribute {
    var isChangedByUpcasts: Bool {
        if case .field(let field) = self { field.root == .type || field.root == .data } else { false }
    }
}

extension Selection {
    /// A funnel would otherwise lose, in silence, everyone who took a step under its former name.
    func warnOfOldEvents(among query: Query) throws {
        let unheeded = analysis.view.upcastsInUse.leavingOut(upcasts)
        guard let (type, owner) = try unheeded.sampleOldEvent(among: query, in: analysis.view) else { return }
        warn(
            .oldEvents,
            "old events of the type '\(type)' count as they are stored; add \(owner).self to Analysis.domainEvents")
    }

    /// Tests see the latest names, so one that picks out a former name no longer finds its events.
    func warnOfFormerNames(in tests: [FieldTest]) {
        for test in tests where test.field == .type {
            func passes(_ type: String) -> Bool {
                type.withBytes { test.matches(Field.Value(kind: .string, text: $0)) }
            }
            for (former, latest) in upcasts.renames.latest
            where passes(former) != passes(latest) && passes(latest) == passes("") {
                warn(.oldEvents, "the type '\(former)' has been renamed, so a test sees its events as '\(latest)'")
            }
        }
    }
}
