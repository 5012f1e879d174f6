import EventStore
import EventStoreSimulation
import EventStoreTestSupport
import Foundation
import Testing

/// A store that the first release wrote gets today's format with its first write.
struct UpgradeTests {
    enum Write: CaseIterable {
        case upgrade, append, erase, retract, prune, compact

        func run(on store: Store) throws {
            switch self {
            case .upgrade: try store.upgrade()
            case .append: try store.add(1...1, stream: "new")
            case .erase: try store.erase(.stream("s0"))
            case .retract: try store.retract(56...56)
            case .prune: try store.prune(PruneRequest(.through(2), keeping: []))
            case .compact: try store.compact()
            }
        }

        /// Whether the write leaves an event of the fixture as it is.
        func spares(_ event: RecordedEvent) -> Bool {
            switch self {
            case .upgrade, .compact: true
            case .append: event.stream != "new"
            case .erase: event.stream != "s0"
            case .retract: event.position != 56
            case .prune: event.position > 2
            }
        }
    }

    @Test func readingLeavesTheFormatAsItIs() throws {
        #expect(try Rig().open().summary().format == 2)
        let rig = try Self.oldStore()
        #expect(try rig.open().view().events(.stream("s0")).count == 8)
        #expect(try rig.open().summary().format == 1)
    }

    @Test(arguments: Write.allCases) func aPowerCutAtAnyCallOfTheFirstWriteLosesNothing(write: Write) throws {
        func spared(in store: Store) throws -> [String] {
            try store.view().events(.all).filter(write.spares).map { "\($0.id) \($0.time) \($0.recorded) \($0.data)" }
        }
        let rig = try Self.oldStore()
        let before = try spared(in: rig.open())
        let checkpoint = try rig.open().view().change(after: nil).checkpoint

        try rig.cuttingPowerEverywhere {
            try write.run(on: $0.open())
        } check: { rig, isDone in
            let store = try rig.open()
            #expect(try spared(in: store) == before)
            #expect(try store.cursor(named: "reader")?.position == 3)
            if write == .upgrade { #expect(try store.view().change(after: checkpoint).isEmpty) }
            #expect(try !(store.upgrade() && isDone))
            #expect(try store.summary().format == 2)
            try rig.expectUsable(holding: store.numbers())
        }
    }

    private static func oldStore() throws -> Rig {
        let fixture = URL(filePath: #filePath).appending(path: "../../../Fixtures/format-1.store").standardized
        let rig = Rig()
        // This makes the folders. Each of its files is then replaced by the fixture's, or removed.
        try rig.open().save(Cursor(position: 0, filter: ""), named: "reader")
        for path in rig.disk.paths(under: "/store") { rig.disk[path] = nil }
        for name in try FileManager.default.subpathsOfDirectory(atPath: fixture.path) where name != "cursors" {
            rig.disk["/store/\(name)"] = Array(try Data(contentsOf: fixture.appending(path: name)))
        }
        return rig
    }
}
