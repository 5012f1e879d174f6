import EventFormats
import EventStore

/// One stretch of the log's positions, which has a file for each column. It turns its matching events into batches.
///
/// | the stripe | its events come from |
/// | --- | --- |
/// | has the columns | those, extended over newer events |
/// | lacks some | a scan of the whole stripe, whose columns are then saved |
/// | lacks some, and few of its events are wanted or nothing can be saved | a scan of just the wanted events |
struct Stripe {
    let view: LogView
    let saved: SavedColumns
    let tuning: Analysis.Tuning
    /// The position of row 0.
    let first: Int
    /// Whether cores are to spare for unpacking the log.
    let readsAhead: Bool
    /// Flags the types that the query admits.
    let types: ValueFlags
    /// Set if the question only counts the values of this field.
    let counted: Field?

    /// The last position, as far as the view shows.
    var last: Int { min(first + tuning.stripe - 1, view.position) }
    var rowCount: Int { last - first + 1 }

    /// `query` runs forward and has no limit.
    func read(_ attributes: Set<Attribute>, matching query: Query, _ take: (Batch) throws -> Void) throws {
        let query = query.after(first - 1).through(last)
        let batch: Batch?
        do {
            if let times = query.columnFilters?.times, try !mayHold(times, wanted: query) { return }
            batch = try tallied(matching: query) { try wholeBatch(of: attributes, matching: query) }
        } catch let error as EventStoreError where error.kind == .damaged {
            // The damage may lie in events that the question is not about.
            batch = nil
        }
        if let batch { try take(batch) } else { try readEvents(attributes, matching: query, take) }
    }

    // MARK: With columns of the whole stripe

    /// Nil if it is better to read just the matching events.
    private func wholeBatch(of attributes: Set<Attribute>, matching query: Query) throws -> Batch? {
        guard let filters = query.columnFilters else {
            guard try !isNarrow(query), let columns = try columns(of: attributes, wanted: query) else { return nil }
            return Batch(origin: first, columns: columns, rows: try rows(matching: query))
        }
        var attributes = attributes
        if filters.times != nil { attributes.insert(.time) }
        if filters.namesTypes { attributes.insert(.field(.type)) }
        if filters.onlyInputs { attributes.insert(.isInput) }
        guard let columns = try columns(of: attributes, wanted: query), let any = columns.values.first else {
            return nil
        }

        let wanted = Rows(query.lowerPosition + 1 - first..<query.upperPosition + 1 - first)
        var batch = Batch(origin: first, columns: columns, rows: any.events(among: wanted))
        if let times = filters.times { batch.keep(where: .time, isIn: times) }
        if filters.namesTypes { batch.keep(types) }
        if filters.onlyInputs { batch.keep(where: .isInput, isIn: 1..<2) }
        return batch
    }

    private func isNarrow(_ query: Query) throws -> Bool { try view.reach(of: query) * 4 < rowCount }

    private func columns(of attributes: Set<Attribute>, wanted query: Query) throws -> [Attribute: StoredColumn]? {
        var columns: [Attribute: StoredColumn] = [:]
        for attribute in attributes { columns[attribute] = saved.load(attribute, from: first) }
        let short = attributes.filter { columns[$0]?.rowCount ?? 0 < query.upperPosition + 1 - first }
        guard let start = short.map({ columns[$0]?.rowCount ?? 0 }).min() else { return columns }
        if rowCount - start >= tuning.rowsWorthSaving || start == 0 {
            guard saved.canSave, try !isNarrow(query) else { return nil }
        }

        let readers = short.sorted { $0.columnName < $1.columnName }.map {
            AttributeReader($0, extending: columns[$0], expecting: rowCount)
        }
        var scan = scan(.all.after(first + start - 1).through(last), for: short)
        while let run = try scan.next() {
            let rows = rows(of: run)
            for reader in readers { reader.read(run, into: rows) }
            guard !areFull(readers) else { return nil }
        }
        for reader in readers {
            let column = reader.finish(rows: rowCount, in: saved.dictionary(of: reader.attribute))
            save(column, of: reader.attribute, earlierRows: columns[reader.attribute]?.rowCount ?? 0)
            columns[reader.attribute] = column
        }
        return columns
    }

    /// Whether a file that has this many rows lacks enough to be written again.
    func isWorthSaving(after savedRows: Int) -> Bool {
        rowCount - savedRows >= tuning.rowsWorthSaving || rowCount == tuning.stripe
    }

    private func save(_ column: StoredColumn, of attribute: Attribute, earlierRows: Int) {
        if isWorthSaving(after: earlierRows) { saved.save(column, of: attribute, from: first) }
    }

    private func rows(of run: EventRun) -> Rows {
        let start = run[0].position - first
        let end = run[run.count - 1].position - first + 1
        return end - start == run.count ? Rows(start..<end) : Rows(picks: run.map { UInt32($0.position - first) })
    }

    private func rows(matching query: Query) throws -> Rows {
        var scan = scan(query, for: [])
        var picks = [UInt32]()
        while let run = try scan.next() { run.forEachEvent { picks.append(UInt32($0.position - first)) } }
        return Rows(picks: picks)
    }

    // MARK: Passing over other times

    /// False if no event of the stripe lies within these times.
    private func mayHold(_ times: Range<Int>, wanted query: Query) throws -> Bool {
        let span = saved.load(.span, from: first).flatMap {
            $0.rowCount == 3 ? $0.numbers(at: Rows(0..<3)) : nil
        }
        let covered = span?[0] ?? 0
        var earliest = span?[1] ?? Self.farFuture
        var latest = span?[2] ?? -Self.farFuture
        if covered < rowCount {
            guard covered > 0 || saved.canSave && rowCount >= tuning.rowsWorthSaving,
                query.upperPosition - query.lowerPosition >= (rowCount - covered) / 4
            else { return true }
            // One event within the times settles it, and spares a first asking a pass over the envelopes.
            var probe = scan(.all.after(first - 1).through(last).limit(1), for: [])
            if let time = try probe.next()?.first?.time, times.contains(Int(time.microseconds)) { return true }
            var scan = scan(.all.after(first + covered - 1).through(last), for: [])
            while let run = try scan.next() {
                run.forEachEvent { event in
                    let time = Int(event.time.microseconds)
                    earliest = min(earliest, time)
                    latest = max(latest, time)
                }
            }
            var builder = ColumnBuilder()
            builder.add([rowCount, earliest, latest], at: Rows(0..<3))
            save(builder.finish(rows: 3), of: .span, earlierRows: covered)
        }
        return earliest < times.upperBound && latest >= times.lowerBound
    }

    /// After every time that an event can have.
    private static var farFuture: Int { 1 << 60 }

    // MARK: With columns of just the matching events

    private func readEvents(_ attributes: Set<Attribute>, matching query: Query, _ take: (Batch) throws -> Void) throws
    {
        var scan = scan(query, for: attributes)
        try makeBatches(of: attributes, origin: first, take) { try scan.next() }
    }

    /// Makes columns that are not saved, of the events that `next` gives.
    func makeBatches<Run: EventList>(
        of attributes: Set<Attribute>, origin: Int, _ take: (Batch) throws -> Void, from next: () throws -> Run?
    ) throws {
        let readers = attributes.map { AttributeReader($0) }
        var origin = origin
        var count = 0
        func flush() throws {
            let columns = Dictionary(uniqueKeysWithValues: readers.map { ($0.attribute, $0.finish(rows: count)) })
            try take(Batch(origin: origin, columns: columns, rows: Rows(0..<count)))
            origin += count
            count = 0
        }
        while let run = try next() {
            guard run.count > 0 else { continue }
            for reader in readers { reader.read(run, into: Rows(count..<count + run.count)) }
            count += run.count
            if areFull(readers) { try flush() }
        }
        if count > 0 { try flush() }
    }

    private func areFull(_ readers: [AttributeReader]) -> Bool {
        readers.reduce(0) { $0 + $1.valueBytes } > tuning.valueBytes
    }

    private func scan(_ query: Query, for attributes: Set<Attribute>) -> Scan {
        var scan = view.scan(query, payloads: attributes.contains(where: \.needsPayload))
        scan.readsAhead = readsAhead
        return scan
    }
}
