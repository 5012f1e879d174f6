import EventStoreEncryption
import EventStoreSimulation
import Testing

@testable import EventStore

/// Another process changes the store's key just before each file or folder that a job opens. That is never taken for damage.
struct KeyChangeTests {
    enum Change: CaseIterable { case rekey, decrypt, encrypt }
    enum Job: CaseIterable {
        case keptVersion, keptStream, stream, conditionalAppend, summary, verify, backup, cursor, dependants
    }

    let suite = try! WatchedSuite(seed: 1)

    @Test(arguments: Change.allCases, Job.allCases) func aJobIsRightOrNamesTheChange(change: Change, job: Job) throws {
        let (key, newKey) = (suite.makeKey(), suite.makeKey())
        let oldKey = change == .encrypt ? nil : key
        // It takes this many events for an index to be saved.
        let filled = SimulatedDisk()
        try add(1...2100, to: SimulatedProcess(on: filled).openStore(at: "/store", key: oldKey))
        for moment in 1... {
            let disk = filled.copy()
            let other = try SimulatedProcess(on: disk).openStore(at: "/store", key: oldKey)
            try other.save(Cursor(position: 2, filter: ""), named: "reader")
            let store = try SimulatedProcess(on: disk).openStore(at: "/store", key: oldKey)
            let view = try store.view()
            // The index on the disk now reaches past the view, into a segment that the view has never opened.
            try other.compact()
            try add(2101...2103, to: other)
            try other.rebuild()
            try #require(!disk.paths(under: "/store/index").isEmpty)

            var opened = 0
            disk.beforeCall = { [unowned disk] call in
                guard call.kind == .open || call.kind == .list else { return }
                opened += 1
                guard opened == moment else { return }
                disk.beforeCall = nil
                var options = SimulatedProcess(on: disk).options()
                options.key = key
                do {
                    guard change != .rekey else { return try other.rekey(to: newKey) }
                    _ = try Store.convert(at: "/store", toEncrypted: change == .encrypt, options: options)
                } catch let error as EventStoreError where error.kind == .lockTimeout {}
            }
            do {
                #expect(try isRight(job, on: store, view), "before file \(moment)")
            } catch let error as EventStoreError {
                #expect(error.isAboutKey || error.kind == .overtaken, "before file \(moment): \(error)")
            }
            guard opened >= moment else { return }
        }
    }

    private func isRight(_ job: Job, on store: Store, _ view: LogView) throws -> Bool {
        switch job {
        case .keptVersion: try view.version(of: "s") == 2100
        case .keptStream: try view.events(.stream("s")).count == 2100
        case .stream: try store.read { try $0.events(.stream("s")).count } == 2103
        case .conditionalAppend: try add(2104...2104, to: store, conditions: [.version(2103, of: "s")]).position == 2104
        case .summary: try store.summary().position == 2103
        case .verify: try store.verify().isIntact && store.verify().damagedCursors.isEmpty
        case .backup: try store.backup(to: "/backup") == 2103
        case .cursor: try store.cursor(named: "reader")?.position == 2
        case .dependants: try store.read { try store.dependants.list(in: $0) }.consumers.map(\.position) == [2]
        }
    }

    @discardableResult private func add(_ numbers: ClosedRange<Int>, to store: Store, conditions: [Condition] = [])
        throws -> Receipt
    {
        let events = numbers.map { NewEvent(type: "t", stream: "s", data: ["n": JSON($0)]) }
        return try store.append(EventBatch(events), conditions: conditions)
    }
}
