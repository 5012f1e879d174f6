import EventStoreTestSupport
import Testing

@testable import EventAnalytics
@testable import EventStore

/// Answers are the same whether columns are saved, stale, damaged or absent.
@Suite struct ColumnTests {
    /// A few hundred events then make several stripes.
    static var small: Analysis.Tuning {
        var tuning = Analysis.Tuning()
        (tuning.stripe, tuning.rowsWorthSaving) = (64, 8)
        return tuning
    }

    @Test(arguments: UInt64(1)...6)
    func randomQuestionsAgreeWithBruteForceBetweenAppendsAndRemovals(seed: UInt64) throws {
        let (disk, tuning) = (try Disk(), Self.small)
        var (shop, day, sawColumns) = (Shop(seed: seed), 0, false)
        var cramped = tuning
        (cramped.valueBytes, cramped.keyBytes, cramped.leastAllowance) = (150, 900, 30_000)
        (cramped.dictionaryBytes, cramped.gridBits, cramped.batchRows) = (600, 256, 7)
        for round in 0..<8 {
            let count = shop.pick(1, 7, 40, 90)
            _ = try disk.store.append(EventBatch(shop.events(count, fromDay: day)))
            day += count / 20
            try disturb(disk, &shop)
            for _ in 0..<12 {
                let position = try disk.store.view().position - shop.pick(0, 0, 0, shop.below(count))
                let (view, readOnly) = (try disk.store.view().upTo(position), try disk.readOnly().view().upTo(position))
                var question = shop.question(upTo: position, days: day)
                do {
                    _ = try question.answer(in: readOnly, tuning: tuning)
                } catch let error as EventStoreError where error.kind == .pruned {
                    let cut = try view.firstPosition - 1
                    #expect(cut > question.query.lowerPosition)
                    question.query = question.query.after(cut)
                }
                let reference = try Reference(question, in: view)
                let expected = try reference.answer()
                for (view, tuning) in [
                    (readOnly, tuning), (view, shop.pick(tuning, cramped)), (view, tuning), (view, .init()),
                ] {
                    let found = try question.answer(in: view, tuning: tuning)
                    #expect(
                        found == expected || found == nil && reference.mayLackAField,
                        "round \(round): \(question)\n\(expected)")
                }
                sawColumns = try sawColumns || !disk.columns().isEmpty
            }
        }
        #expect(sawColumns)
    }

    private func disturb(_ disk: Disk, _ shop: inout Shop) throws {
        let view = try disk.store.view()
        let position = try view.firstPosition + shop.below(view.position - view.firstPosition + 1)
        switch shop.below(8) {
        case 3 where position < view.position: try disk.store.prune(PruneRequest(.through(position), keeping: []))
        case 4: _ = try disk.store.retract(position...min(position + shop.pick(0, 20, 80), view.position))
        case 0: try disk.store.erase(.stream("s\(shop.below(20))"))
        case 1: try disk.store.compact()
        case 2:
            for name in try disk.columns() where shop.below(3) == 0 {
                var bytes = try disk.read("snapshots/\(name)")
                bytes[shop.below(bytes.count)] ^= 1 << shop.below(8)
                try disk.write(Array(bytes.dropLast(shop.pick(0, 0, 9))), to: "snapshots/\(name)")
            }
        default: break
        }
    }

    @Test func aLaterQuestionReadsTheColumnAndOnlyTheNewEvents() throws {
        let disk = try Disk(countries: Array(repeating: "DE", count: 100))
        try disk.store.compact()
        try disk.append(countries: Array(repeating: "US", count: 10))
        #expect(try disk.countries() == ["DE": 100, "US": 10])
        try disk.damageFirstSegment()
        try disk.append(countries: ["FR"])
        #expect(try disk.countries() == ["DE": 100, "US": 10, "FR": 1])
    }

    @Test func positionsThatRepairLostAreNoEvents() throws {
        let disk = try Disk(countries: Array(repeating: "DE", count: 70))
        try disk.store.compact()
        try disk.append(countries: Array(repeating: "US", count: 70))
        #expect(try disk.countries() == ["DE": 70, "US": 70])
        try disk.damageFirstSegment()
        #expect(try disk.store.repair() == [1..<71])
        for _ in 0..<2 { #expect(try disk.countries() == ["US": 70]) }
        #expect(try disk.columns().count == 4)
    }

    @Test func theSummaryCountsStreamsWhoseFirstEventIsGone() throws {
        let disk = try Disk(countries: Array(repeating: "DE", count: 100))
        _ = try disk.store.retract(1...10)
        #expect(try Analysis(of: disk.store.view()).counters().streams == 1)
        try disk.store.prune(PruneRequest(.through(70), keeping: []))
        let counters = try Analysis(of: disk.store.view()).counters()
        #expect([counters.events, counters.streams] == [30, 1])
    }

    @Test func anEraseLeavesNoColumnAndAnOlderViewSavesNone() throws {
        let disk = try Disk(countries: Array(repeating: "secret", count: 100))
        var older = try Analysis(of: disk.store.view())
        older.tuning = Self.small
        #expect(try disk.countries() == ["secret": 100])
        try disk.store.erase(.stream("s"))
        _ = try older.groups(by: ["data.country"])
        #expect(try disk.columns().isEmpty)
    }

    @Test func columnsOfAnotherHistoryAreNotUsed() throws {
        let disk = try Disk(countries: Array(repeating: "DE", count: 50))
        try disk.store.backup(to: "/backup")
        try disk.append(countries: Array(repeating: "US", count: 50))
        #expect(try disk.countries() == ["DE": 50, "US": 50])

        let restored = try Disk(at: "/backup", in: disk.files)
        try restored.append(countries: Array(repeating: "FR", count: 50))
        _ = try restored.countries()
        for name in try disk.columns() { try restored.write(disk.read("snapshots/\(name)"), to: "snapshots/\(name)") }
        #expect(try restored.countries() == ["DE": 50, "FR": 50])
    }

    /// As when two processes add to a dictionary at once, and one's columns stay with the other's dictionary.
    @Test func columnsAreNotReadWithADictionaryThatGrewAnotherWay() throws {
        let disk = try Disk(countries: Array(repeating: "DE", count: 64))
        _ = try disk.countries()
        try disk.append(countries: Array(repeating: "US", count: 64) + Array(repeating: "FR", count: 64))
        let snapshots = disk.store.folder.snapshots
        let shared = try snapshots.list().map { (name: $0, bytes: try disk.read("snapshots/\($0)")) }
        func restore(_ files: [(name: String, bytes: [UInt8])]) throws {
            for (name, bytes) in files {
                let draft = try snapshots.draft(name)
                try bytes.withUnsafeBytes(draft.append)
                try draft.publish()
            }
        }
        func ask(after position: Int) throws {
            var analysis = try Analysis(
                of: Disk(in: disk.files).store.view(), matching: .all.after(position).through(position + 64))
            analysis.tuning = Self.small
            _ = try analysis.groups(by: ["data.country"])
        }

        // The code 1 goes to FR, and then, from the same start, to US.
        try ask(after: 128)
        #expect(try snapshots.list().count > shared.count)
        try restore(shared)
        try ask(after: 64)
        #expect(try disk.countries() == ["DE": 64, "US": 64, "FR": 64])
    }

    @Test func theOldestColumnsMakeRoom() throws {
        let disk = try Disk(countries: Array(repeating: "DE", count: 128))
        var analysis = try Analysis(of: disk.store.view())
        analysis.tuning = Self.small
        analysis.tuning.leastAllowance = 6 * 4096
        // A plain count would leave its tallies beside the columns.
        for key in ["data.country", "type", "stream"] { _ = try analysis.groups(by: [key, key]) }
        #expect(try disk.columns().map { $0.prefix(4) }.sorted() == ["stre", "stre", "stre", "type", "type", "type"])
        #expect(try analysis.groups(by: ["data.country", "id", "type"]).count == 128)
        #expect(try disk.columns().count == 6)
    }

    @Test func aReadOnlyStoreAndANarrowQuestionSaveNothing() throws {
        let disk = try Disk(countries: Array(repeating: "DE", count: 100))
        for var analysis in [
            try Analysis(of: disk.readOnly().view()), try Analysis(of: disk.store.view(), matching: .all.through(5)),
        ] {
            analysis.tuning = Self.small
            #expect(try analysis.groups(by: ["data.country"]).map(\.key) == [["DE"]])
        }
        #expect(try disk.columns().isEmpty)
    }

    @Test func rebuildDiscardsColumnsAndTheSizeCountsThem() throws {
        let disk = try Disk(countries: Array(repeating: "DE", count: 100))
        let before = try disk.store.byteCount()
        _ = try disk.countries()
        let sizes = try disk.columns().map { try disk.read("snapshots/\($0)").count }
        #expect(sizes.count == 5, "three columns, and the tallies of the two full ones")
        #expect(try disk.store.byteCount() == sizes.reduce(before, +))
        try disk.store.rebuild()
        #expect(try disk.columns().isEmpty)
    }
}

/// A store in memory whose files a test can reach.
private struct Disk {
    let files: any FileSystem
    let store: Store
    private let path: String

    init(at path: String = "/store", in files: any FileSystem = MemoryFileSystem(), countries: [String] = []) throws {
        var options = Store.Options()
        (options.files, options.worksInBackground, options.onDiagnostic) = (files, false, { _ in })
        (self.files, self.path, store) = (files, path, try Store.open(at: path, options: options))
        if !countries.isEmpty { try append(countries: countries) }
    }

    func readOnly() throws -> Store {
        var options = Store.Options()
        (options.files, options.isReadOnly, options.onDiagnostic) = (files, true, { _ in })
        return try Store.open(at: path, options: options)
    }

    func append(countries: [String]) throws {
        _ = try store.append(EventBatch(countries.map { NewEvent(type: "t", stream: "s", data: ["country": "\($0)"]) }))
    }

    /// Asks through a new handle, which has nothing of the log in memory.
    func countries() throws -> [String: Int] {
        var analysis = try Analysis(of: Disk(at: path, in: files).store.view())
        analysis.tuning = ColumnTests.small
        return Dictionary(
            uniqueKeysWithValues: try analysis.groups(by: ["data.country"]).map { ($0.key[0].string ?? "", $0.count) })
    }

    func columns() throws -> [String] {
        guard try files.list(path).contains("snapshots") else { return [] }
        return try files.list("\(path)/snapshots").filter { $0.hasSuffix(".column") }.sorted()
    }

    func damageFirstSegment() throws {
        let name = try files.list(path).filter { $0.hasSuffix(".log") }.sorted()[0]
        var bytes = try read(name)
        bytes[bytes.count / 2] ^= 1
        try write(bytes, to: name)
    }

    func read(_ name: String) throws -> [UInt8] {
        let file = try files.open("\(path)/\(name)", for: .reading)
        var bytes = [UInt8](repeating: 0, count: try file.status().size)
        #expect(try bytes.withUnsafeMutableBytes { try file.readSome(into: $0, at: 0) == $0.count })
        return bytes
    }

    func write(_ bytes: [UInt8], to name: String) throws {
        let file = try files.open("\(path)/\(name)", for: .creating)
        try file.truncate(to: 0)
        #expect(try bytes.withUnsafeBytes { try file.writeSome($0, at: 0) } == bytes.count)
    }
}
