import EventFormats
import EventStore

/// The events that one question is about. It hands them over as batches, as often as the question asks.
///
/// It also notices what is wrong with the question's fields, so that no question has to.
final class Selection: Sendable {
    /// What a question needs of each event.
    struct Needs: Sendable {
        var attributes: Set<Attribute> = []
        /// It is an error if there are events and none has one of these.
        var required: [Field] = []
        /// Tests that the question applies itself. Their fields are read, and looked into as the filter's are.
        var tests: [FieldTest] = []
        /// Only these types, unless it is empty.
        var types: [String] = []
        /// Set if all that matters is how many events have each value of this field. Batches may then have `weights`.
        var counted: Field?
        /// Whether an event comes once for each of its tags.
        var splitsTags = false
    }

    /// Each thread holds a stripe's columns, so their number bounds the memory.
    static let threadCount = min(Executor.coreCount, 8)

    let analysis: Analysis
    /// Runs forward and has no limit.
    let query: Query
    let upcasts: Upcasts
    private let saved: SavedColumns
    private let warnings = Guarded<Set<AnalysisWarning>>([])

    init(_ analysis: Analysis) throws {
        self.analysis = analysis
        try analysis.requireWholeRange()
        upcasts = try analysis.upcasts
        let wanted = try analysis.filter.query.after(analysis.view.firstPosition - 1)
        let bounds = try upcasts.widening(wanted).bounded(in: analysis.view)
        query = upcasts.renaming(wanted).unordered.after(bounds.lowerPosition).through(bounds.upperPosition)
        saved = SavedColumns(of: analysis.view, tuning: analysis.tuning)
    }

    /// The first position of each stripe that the query reaches into.
    var stripes: [Int] {
        guard query.lowerPosition < query.upperPosition else { return [] }
        let size = analysis.tuning.stripe
        return Array(stride(from: query.lowerPosition / size * size + 1, through: query.upperPosition, by: size))
    }

    /// Calls `take` from several threads, in any order.
    func forEachBatch(_ needs: Needs, _ take: @Sendable (Batch) throws -> Void) throws {
        let query = query.intersection(upcasts.renaming(.all.types(ifAny: needs.types)))
        let stripes = stripes
        let tests = analysis.filter.tests
        let tested = (tests + needs.tests).map(\.field)
        let attributes = needs.attributes.union((needs.required + tested).map(Attribute.field))
        saved.willNeed(attributes.union([.span] + [needs.counted].compactMap { $0.map(Attribute.tally) }))
        defer { saved.saveDictionaries() }

        if query.namesTypes || attributes.contains(where: \.isChangedByUpcasts) { try warnOfOldEvents(among: query) }
        warnOfFormerNames(in: tests + needs.tests)

        let types = ValueFlags(of: .type, where: { $0.map { query.admits(type: $0.text) } == true })
        let passing = tests.map { test in ValueFlags(of: test.field, where: { test.matches($0) }) }
        let testedFields = FieldWatch(tested)
        let requiredFields = FieldWatch(needs.required)
        let numbers = tests.map { UnreadNumbers(comparedBy: $0, analysis) }
        let ownNumbers = needs.tests.compactMap { UnreadNumbers(comparedBy: $0, analysis) }
        _ = try stripes.mapInParallel(threads: Self.threadCount) { first in
            let stripe = Stripe(
                view: analysis.view, saved: saved, tuning: analysis.tuning, first: first,
                readsAhead: stripes.count <= 3, types: types, counted: tests.isEmpty ? needs.counted : nil
            )
            try stripe.read(attributes.isEmpty ? [.isInput] : attributes, matching: query, after: upcasts) { batch in
                testedFields.see(batch)
                var batch = batch
                for (test, watch) in zip(passing, numbers) {
                    watch?.see(batch)
                    batch.keep(test)
                }
                for watch in ownNumbers { watch.see(batch) }
                requiredFields.see(batch)
                guard batch.count > 0 else { return }
                try needs.splitsTags ? batch.forEachTag(take) : batch.parts(of: analysis.tuning.batchRows).forEach(take)
            }
        }

        if let field = requiredFields.unseen.first {
            throw EventStoreError(.invalidInput, try analysis.absence(of: field, among: query, tests: tests))
        }
        for field in testedFields.unseen {
            warn(.unknownField, try analysis.absence(of: field, among: query, tests: []))
        }
        for watch in numbers + ownNumbers { try watch?.finish() }
    }

    func warn(_ kind: AnalysisWarning.Kind, _ message: String) { warn(AnalysisWarning(kind: kind, message: message)) }

    /// Says a thing once, however many passes notice it.
    func warn(_ warning: AnalysisWarning) {
        guard warnings.withLock({ $0.insert(warning).inserted }) else { return }
        if let onWarning = analysis.onWarning { onWarning(warning) } else { analysis.view.warn(warning.message) }
    }
}

/// Finds the fields that no event has. It costs nothing once each has been seen.
private final class FieldWatch: Sendable {
    private let state: Guarded<(unseen: [ValueFlags], sawEvents: Bool)>

    init(_ fields: [Field]) {
        state = Guarded((fields.filter(\.needsPayload).map { ValueFlags(of: $0, where: { $0 != nil }) }, false))
    }

    /// There is none without events.
    var unseen: [Field] { state.withLock { $0.sawEvents ? $0.unseen.map(\.field) : [] } }

    func see(_ batch: Batch) {
        guard batch.count > 0 else { return }
        let seen = state.withLock { $0.unseen }.filter { isPresent in
            // Most fields are in every event, and then no other value needs judging.
            let column = batch[isPresent.field]
            return column.values[column.number(at: batch.rows[0])] != nil
                || isPresent[batch].firstRow(among: batch.rows) != nil
        }
        state.withLock { state in
            state.sawEvents = true
            state.unseen.removeAll { flags in seen.contains { $0 === flags } }
        }
    }
}
