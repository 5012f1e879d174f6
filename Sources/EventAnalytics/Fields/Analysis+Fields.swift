import EventFormats
import EventStore

/// A field that some events have.
public struct FieldSummary: Sendable {
    /// Its name, as a question takes it, such as `data.order.total`.
    public let field: String
    /// The number of events that have it, also as null.
    public let count: Int
    /// What it holds, in alphabetical order: `array`, `boolean`, `null`, `number`, `object` or `string`.
    public let kinds: [String]
    /// Its first three different values in the log, without null and those of over 200 bytes.
    public let examples: [JSON]
}

extension Analysis {
    /// Lists the fields in the selected events' data and metadata, by name. An object is listed as its members, unless
    /// it is empty. An array is one field.
    ///
    /// No column can tell which fields exist, so this always reads the log.
    public func fields() throws -> [FieldSummary] {
        let selection = try Selection(self)
        // The tests run on the events below. This pass is for what it says about them.
        if !filter.tests.isEmpty { try selection.forEachBatch(Selection.Needs()) { _ in } }
        try selection.warnOfOldEvents(among: selection.query)
        let total = Guarded<[[UInt8]: FieldCensus.Tally]>([:])
        _ = try selection.stripes.mapInParallel { first in
            var census = FieldCensus()
            var scratch = ByteBuffer()
            let query = selection.query.after(first - 1).through(first + tuning.stripe - 1)
            var scan = view.scan(selection.upcasts.widening(query))
            while let run = try scan.next() {
                try selection.upcasts.forEachEvent(of: run, matching: query) {
                    if try filter.admits($0, scratch: &scratch) { census.count($0) }
                }
                try Self.requireFew(census.pathCount) { census.tallies.map(\.name) }
            }
            let tallies = census.tallies
            try total.withLock { total in
                for (name, tally) in tallies { total[name, default: .init()].merge(tally) }
                try Self.requireFew(total.count) { Array(total.keys) }
            }
        }
        return total.withLock { $0 }.sorted { $0.key.lexicographicallyPrecedes($1.key) }.map { name, tally in
            FieldSummary(
                field: String(decoding: name, as: UTF8.self), count: tally.count, kinds: tally.kindNames,
                examples: tally.examples.map(\.value))
        }
    }

    /// An object whose keys are ids would otherwise take memory for every event.
    private static func requireFew(_ count: Int, names: () -> [[UInt8]]) throws {
        let limit = 200_000
        guard count > limit else { return }
        let starts = names().map { $0.split(separator: UInt8(ascii: ".")).dropLast().prefix(2) }
        let commonest = Dictionary(starts.map { (Array($0.joined(separator: ".".utf8)), 1) }, uniquingKeysWith: +)
        let place = String(decoding: commonest.max { $0.value < $1.value }?.key ?? [], as: UTF8.self)
        throw EventStoreError(
            .invalidInput,
            "the events have over \(limit.grouped) different fields, many of them under \(place); choose fewer events")
    }
}
