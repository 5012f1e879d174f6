import EventFormats
import EventStore

extension Stripe {
    /// As `read(_:matching:_:)`, with old events upgraded. A stripe that has none still uses its columns.
    func read(
        _ attributes: Set<Attribute>, matching query: Query, after upcasts: Upcasts, _ take: (Batch) throws -> Void
    )
        throws
    {
        guard !upcasts.isEmpty else { return try read(attributes, matching: query, take) }
        // Splits give a stripe more rows than positions, so the origins are spread out to keep all rows in order.
        let start = first * 1024
        let query = query.after(first - 1).through(first + tuning.stripe - 1)
        guard try upcasts.concern(query, in: view) else {
            return try read(attributes, matching: query) {
                try take(
                    Batch(origin: start + $0.origin - first, columns: $0.columns, rows: $0.rows, weights: $0.weights))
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
}
