import EventStore

/// One load, from its input to its report. Its calls block, and it is for one thread.
package final class Load {
    package enum Input: Sendable {
        case files([String])
        case bytes([UInt8], name: String)
        /// One event that was given as a JSON object, not in a file.
        case event(JSON)
    }

    /// What one commit did.
    package struct Commit {
        package let receipt: Receipt
        /// Nil if it stored nothing.
        package let positions: ClosedRange<Int>?

        /// - Parameter start: The end of the log before the commit.
        package init(_ receipt: Receipt, start: Int) {
            self.receipt = receipt
            positions = receipt.position > start ? start + 1...receipt.position : nil
        }
    }

    private struct Screening {
        var verdicts: [Verdict] = []
        /// It waits until the log's lock is free, since whoever hears it may block.
        var warning: InputProblem?
        var continuedStreams: Set<String> = []
    }

    package private(set) var report = LoadReport()
    /// Where the last committed event began.
    package private(set) var reached: InputPlace?

    /// Hears each warning, at the latest with the commit that it concerns.
    package var onWarning: (InputProblem) -> Void = { _ in }
    /// Called now and then with the rows so far, and how much of the current file is read if it has a size.
    package var onProgress: @Sendable (_ rows: Int, _ fraction: Double?) -> Void = { _, _ in }
    /// Whether an ``Interruption`` ends the input, so that the whole lines that have come are still committed.
    package var endsAtInterruption = false
    var checkCancellation: (@Sendable () throws -> Void)?

    private let input: Input
    private let rules: RowRules
    private var hasWarnedOfIDs = false
    private var forks = ForkGuard()

    /// Checks the options and the paths, and reads nothing yet.
    package init(_ input: Input, options: LoadOptions) throws {
        self.input = input
        rules = try RowRules(options)
        // With batches, a mistyped last name would otherwise show only after the first files were committed.
        if case .files(let paths) = input { try paths.forEach(Descriptor.checkReadable) }
    }

    package var commitsInBatches: Bool {
        if case .event = input { false } else { rules.batchSize != nil }
    }

    /// Reads the input, and passes each batch of events to `handle`.
    package func run(handle: (InputBatch) throws -> Void) throws {
        let read: @Sendable (@escaping EventImporter.Delivery) throws -> Void = {
            [input, rules, onProgress, checkCancellation, endsAtInterruption] deliver in
            let importer = EventImporter(rules, deliver: deliver)
            importer.onProgress = onProgress
            importer.checkCancellation = checkCancellation
            importer.endsAtInterruption = endsAtInterruption
            switch input {
            case .files(let paths): try paths.forEach(importer.load(path:))
            case .bytes(let bytes, let name): try importer.load(MemorySource(bytes, name: name))
            case .event(let object): try importer.add(object)
            }
            try importer.finish()
        }
        func take(_ batch: InputBatch) throws {
            try checkCancellation?()
            try batch.findings.warnings.forEach(warn)
            report.notes += batch.findings.notes
            report.defaultTimes += batch.findings.defaultTimes
            report.defaultStreams += batch.findings.defaultStreams
            if batch.events.count > 0 { try handle(batch) }
        }
        guard !commitsInBatches else { return try BatchPipeline.run(read: read, commit: take) }
        var whole: InputBatch?
        try read { batch in
            whole = batch
            return InputBatch()
        }
        try whole.map(take)
    }

    /// Appends a batch as it is.
    @discardableResult
    package func commit(_ batch: InputBatch, to store: Store, conditions: [Condition] = []) throws -> Commit {
        guard !batch.ids.isEmpty else {
            let receipt = try store.append(batch.events, conditions: conditions, skippingConflicts: skipsConflicts)
            return try count(Commit(receipt, start: receipt.position - batch.events.count), of: batch, Screening())
        }
        batch.events.pack()
        let (commit, screening) = try store.transact { transaction in
            let screening = try screen(batch, conditions: conditions, in: transaction)
            let receipt = try Self.stage(batch.events, screening.verdicts, in: transaction)
            return (Commit(receipt, start: transaction.view.position), screening)
        }
        return try count(commit, of: batch, screening)
    }

    /// Appends a batch by another way, such as through a bus.
    package func commit(_ batch: InputBatch, to store: Store, by append: () throws -> Commit) throws -> Commit {
        let screening =
            batch.ids.isEmpty ? Screening() : try store.transact { try screen(batch, conditions: [], in: $0) }
        return try count(append(), of: batch, screening)
    }

    private var skipsConflicts: Bool { rules.options.skipsConflicts }

    private func warn(_ problem: InputProblem) throws {
        guard !rules.options.isStrict else { throw problem }
        report.warnings.append(LoadWarning(problem: problem))
        onWarning(problem)
    }

    /// Finds the batch's duplicates, with any warning about them, and the line of a conflict.
    private func screen(_ batch: InputBatch, conditions: [Condition], in transaction: Transaction) throws -> Screening {
        do {
            let verdicts = try transaction.screen(
                batch.events, conditions: conditions, skippingConflicts: skipsConflicts)
            let view = transaction.view
            if !skipsConflicts,
                let own = try batch.duplicateWithAnotherTime(verdicts, among: report.positions, in: view)
            {
                throw InputProblem("\(own.wording), or else \(.skipsConflicts) to keep the first", at: own.place)
            }
            let warning =
                hasWarnedOfIDs ? nil : try batch.duplicateWithAnotherTime(verdicts, among: 1...Int.max, in: view)
            if rules.options.isStrict, let warning { throw warning }
            return Screening(
                verdicts: verdicts, warning: warning, continuedStreams: try forks.check(batch, verdicts, in: view))
        } catch let error as EventStoreError {
            guard case .id = error.conflict else { throw error }
            let verdicts = try transaction.screen(batch.events, conditions: [], skippingConflicts: true)
            let place = verdicts.firstIndex(of: .conflict).flatMap(batch.place)
            let other: Wording = " If the ids name something other than events, use \(.map(.id, path: ""))."
            throw InputProblem(
                "\(error.message) \(.skipsConflicts) skips such events.\(place == nil ? "" : other)", at: place,
                refusal: error)
        }
    }

    private static func stage(_ events: EventBatch, _ verdicts: [Verdict], in transaction: Transaction) throws
        -> Receipt
    {
        var receipt = Receipt(position: 0)
        for (index, verdict) in verdicts.enumerated() where !events.role(at: index).isFromServer {
            switch verdict {
            case .fresh: receipt.appended += 1
            case .duplicate: receipt.duplicates += 1
            case .conflict: receipt.conflicts += 1
            }
        }
        for fresh in verdicts.split(whereSeparator: { $0 != .fresh }) { try transaction.stage(events, fresh.indices) }
        receipt.position = transaction.position
        return receipt
    }

    private func count(_ commit: Commit, of batch: InputBatch, _ screening: Screening) throws -> Commit {
        if let warning = screening.warning {
            hasWarnedOfIDs = true
            try warn(warning)
        }
        forks.continued.formUnion(screening.continuedStreams)
        reached = batch.end
        report.appended += commit.receipt.appended
        report.duplicates += commit.receipt.duplicates
        report.conflicts += commit.receipt.conflicts
        guard let stored = commit.positions else { return commit }
        if let earlier = report.positions, earlier.upperBound + 1 != stored.lowerBound { report.isInterleaved = true }
        report.positions = (report.positions ?? stored).lowerBound...stored.upperBound
        var times = batch.times
        for row in batch.ids.rows where screening.verdicts[row.index] == .fresh { times.include(row.time) }
        times.include(report.times?.lowerBound)
        times.include(report.times?.upperBound)
        report.times = times.range
        return commit
    }
}
