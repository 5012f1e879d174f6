import EventStore

/// A load's options, checked and ready for its rows.
struct RowRules: Sendable {
    let options: LoadOptions
    let keys: KeyMap
    let times: TimeParser

    init(_ options: LoadOptions) throws {
        try options.check()
        self.options = options
        keys = try KeyMap(options.map)
        times = try TimeParser(zone: Zone(named: options.timeZone), pattern: options.timeFormat)
    }

    /// The most inputs to hand over at once, if there is such a limit.
    var batchSize: Int? { options.batchSize ?? (options.isPreview ? 1000 : nil) }
}

/// Turns users' files into batches of events, streaming.
package final class EventImporter {
    /// Takes a batch that is ready, and returns an empty one to fill next. The last may hold only findings.
    package typealias Delivery = (InputBatch) throws -> InputBatch

    /// A batch ends at this size, however few its events.
    private static let batchBytes = 64 << 20

    /// A row waits this long at most for its batch to end, and then for one look at a quiet pipe.
    private static let longestWait = Duration.milliseconds(40)

    /// Tiny events would use up memory long before the limit on a commit's bytes, since each also has its bookkeeping.
    @exclusivity(unchecked) var memoryLimit = 1_700_000_000
    var endsAtInterruption = false
    var onProgress: (_ rows: Int, _ fraction: Double?) -> Void = { _, _ in }
    var checkCancellation: (@Sendable () throws -> Void)?

    private let rules: RowRules
    private let deliver: Delivery
    // Checking these accesses at run time would take a tenth of the time per row.
    @exclusivity(unchecked) private var mapper: RowMapper
    @exclusivity(unchecked) private var batch = InputBatch()
    @exclusivity(unchecked) private var place = InputPlace(file: "")
    /// Lets the current reader add its findings to a batch that ends.
    private var collectFindings: ((inout Findings) -> Void)?
    private var hasDelivered = false
    /// When the batch's first row was read from a pipe.
    private var waitingSince: ContinuousClock.Instant?

    init(_ rules: RowRules, deliver: @escaping Delivery) {
        self.rules = rules
        self.deliver = deliver
        mapper = RowMapper(rules)
    }

    package convenience init(options: LoadOptions, deliver: @escaping Delivery) throws {
        self.init(try RowRules(options), deliver: deliver)
    }

    /// Reads a file, or stdin for `-`. With a batch size, no row of a pipe waits long for the next.
    func load(path: String) throws {
        let source = WatchedSource(try Descriptor.reading(path), checkCancellation: checkCancellation) {
            [self] isQuiet, lastRead in
            guard rules.batchSize != nil, batch.events.count > 0 else { return }
            waitingSince = waitingSince ?? lastRead
            if isQuiet || waitingSince.map({ $0 + Self.longestWait < .now }) == true { try endBatch() }
        }
        source.endsAtInterruption = endsAtInterruption
        try load(source) { source.fractionRead }
    }

    package func load(_ source: any ByteSource, fractionRead: () -> Double? = { nil }) throws {
        let window = try InputWindow.text(of: source, encoding: rules.options.encoding)
        var line = 1
        guard let first = try window.firstVisibleByte(countingLines: &line) else { return }
        place = InputPlace(file: source.name, line: line)
        batch.files.append((batch.events.count, source.name))
        let looksLikeJSON = first == UInt8(ascii: "{") || first == UInt8(ascii: "[")
        if rules.options.format.map({ $0 == .csv }) ?? !looksLikeJSON {
            if let path = rules.options.rows {
                throw InputProblem("\(.rows(path)) is for JSON, and this is none", at: place)
            }
            let table = try TableRowReader(window, line: line, rules: rules)
            mapper.begin(file: source.name, isTable: !table.isOwnOutput)
            return try load(table, jsonColumns: table.jsonColumns, fractionRead: fractionRead)
        }
        let objects = JSONRowReader(window, keys: rules.keys, line: line)
        mapper.begin(file: source.name, isTable: false)
        if let path = rules.options.rows {
            let nested = NestedRowReader(objects, path: path, rules: rules)
            try load(nested, jsonColumns: rules.options.jsonColumns, fractionRead: fractionRead)
        } else {
            try load(objects, jsonColumns: rules.options.jsonColumns, fractionRead: fractionRead)
        }
    }

    /// Adds one event that was given as a JSON object rather than in a file.
    func add(_ object: JSON) throws {
        var row = Row()
        try object.withSlice { slice in
            try row.scan(slice.bytes, ordinary: rules.keys.ordinary)
            if try mapper.add(&row, line: 0, to: batch) { batch.requests.append((batch.events.count - 1, nil)) }
        }
    }

    /// Delivers what is left.
    package func finish() throws {
        try located { try mapper.finish() }
        if rules.options.batchSize == nil, let unmatched = mapper.unmatchedPaths.first { throw unmatched.problem }
        try deliverBatch()
    }

    private func load(_ reader: some RowReader, jsonColumns: [String], fractionRead: () -> Double?) throws {
        guard !jsonColumns.isEmpty else { return try load(rowsOf: reader, fractionRead: fractionRead) }
        let parsing = JSONCellReader(reader, columns: jsonColumns, file: place.file, keys: rules.keys)
        try load(rowsOf: parsing, fractionRead: fractionRead)
    }

    private func load(rowsOf start: some RowReader, fractionRead: () -> Double?) throws {
        var reader = start
        var row = Row()
        // Only readers that are classes have findings, so the copy sees what `reader` does.
        collectFindings = start.moveFindings
        defer { collectFindings = nil }
        let (batchSize, batchBytes) = rules.batchSize.map { ($0, Self.batchBytes) } ?? (.max, .max)
        while try reader.next(into: &row) {
            place.line = reader.line
            if try add(&row, line: reader.line, to: batch) >= batchBytes || batch.inputCount >= batchSize {
                try endBatch()
            }
            if mapper.rowCount & 0x3FFF == 0 {
                try checkCancellation?()
                onProgress(mapper.rowCount, fractionRead())
            }
        }
        reader.moveFindings(to: &mapper.findings)
        try reader.finish(into: &mapper.findings)
        mapper.endFile()
    }

    /// Returns the batch's size in bytes. As an argument the batch is retained once for a row, and not at each use.
    @inline(never)
    private func add(_ row: inout Row, line: Int, to batch: InputBatch) throws -> Int {
        if batch.events.byteCount + row.bytes.count > Limits.commitBytes { throw commitIsFull("1 GiB") }
        if row.others.count == Row.mostKeys { throw InputProblem("the event is over the limit of 16 MiB", at: place) }
        if try located(in: row.bytes, { try mapper.add(&row, line: line, to: batch) }) {
            batch.requests.append((batch.events.count - 1, place))
        }
        if batch.footprint > memoryLimit { throw commitIsFull("what fits in 1.7 GB of memory") }
        return batch.events.byteCount
    }

    private func commitIsFull(_ limit: String) -> InputProblem {
        InputProblem("one commit holds at most \(limit); \(.batchSize) splits a load into several", at: place)
    }

    private func endBatch() throws {
        guard batch.events.count > 0, !mapper.isInsideCascade else { return }
        collectFindings?(&mapper.findings)
        try deliverBatch()
        batch.files.append((0, place.file))
    }

    private func deliverBatch() throws {
        // Batches cannot wait to see whether a later row has the path.
        if !exchange(&hasDelivered, with: true), rules.options.batchSize != nil {
            if let slip = mapper.unmatchedPaths.first(where: \.isSlip) { throw slip.problem }
            mapper.findings.warnings += mapper.unmatchedPaths.map(\.problem)
        }
        waitingSince = nil
        batch.end = place
        batch.findings = exchange(&mapper.findings, with: Findings())
        batch = try deliver(batch)
    }

    @inline(__always)
    private func located<Result>(in row: Bytes = Bytes(start: nil, count: 0), _ work: () throws -> Result) throws
        -> Result
    {
        do {
            return try work()
        } catch let error as EventStoreError where row.count > Limits.eventBytes {
            throw InputProblem("\(error.message)\(row.nestedRowsAdvice)", at: place)
        } catch let error as EventStoreError {
            throw EventStoreError(error.kind, "\(place): \(error.message)")
        } catch let problem as InputProblem {
            throw InputProblem(problem.wording, at: place)
        }
    }
}

extension InputWindow {
    /// Looks past white space. It is consumed only if there is much of it, since a tab may start a table's first line.
    fileprivate func firstVisibleByte(countingLines line: inout Int) throws -> UInt8? {
        var checked = 0
        repeat {
            if let byte = bytes[checked...].first(where: { !$0.isSpace }) { return byte }
            if bytes.count > 1 << 16 {
                let spent = Bytes(rebasing: bytes.dropLast(4096))
                line += spent.lineEnds
                consume(spent.count)
            }
            checked = bytes.count
        } while try extend()
        return nil
    }
}
