import EventFormats
import EventStore
import Foundation
import Testing

/// Loading and exporting, through the public API.
@Suite final class LoadTests {
    private let log = EventLog.inMemory()
    private let folder = FileManager.default.temporaryDirectory.appending(path: UUID().uuidString)
    private var options = LoadOptions()

    init() throws { try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true) }

    deinit { try? FileManager.default.removeItem(at: folder) }

    @discardableResult private func load(_ text: String) async throws -> LoadReport {
        try await log.load(bytes: text.utf8, name: "in", options: options)
    }

    private func stored(in log: EventLog? = nil) async throws -> [RecordedEvent] {
        var events: [RecordedEvent] = []
        for try await event in (log ?? self.log).read(.all) { events.append(event) }
        return events
    }

    @Test func theReportCoversOnlyWhatWasStored() async throws {
        try await load("type,id,time\nt,a,2020-01-01\n")
        let report = try await load("type,id,time\nt,a,2020-01-01\nt,b,2026-03-02\nt,,2026-03-01\n")
        #expect(
            [report.appended, report.duplicates, report.defaultTimes, report.defaultStreams] == [2, 1, 0, 3] as [Int])
        #expect(report.positions == 2...3)
        #expect(report.times?.lowerBound.description == "2026-03-01T00:00:00Z")
        #expect(report.times?.upperBound.description == "2026-03-02T00:00:00Z")
        #expect(try await load("type,id\nt,a\n").positions == nil)
        #expect(try await load("type,id\nt,c\n").defaultTimes == 1)
    }

    @Test func batchesAreCommittedInOrderBeforeTheReadersError() async throws {
        options.batchSize = 1
        let text = (0..<600).map { #"{"type":"t","data":\#($0)}"# }.joined() + "oops"
        let error = await #expect(throws: EventStoreError.self) { try await self.load(text) }
        #expect(error?.message.contains("oops") == true)
        #expect(try await stored().map(\.data.int) == Array(0..<600))
    }

    @Test func aWarningReachesTheCallerOrStopsAStrictLoad() async throws {
        let text = "type,sum\n"
        options.isStrict = true
        let error = await #expect(throws: EventStoreError.self) { try await self.load(text) }
        #expect(error?.kind == .invalidInput)
        #expect(try await stored().isEmpty)
        options.isStrict = false
        #expect(try await load(text).warnings.map(\.message) == [error?.message])
    }

    @Test func rowsInTodaysShapeAreNotUpcastOnceTheirVersionIsGiven() async throws {
        struct Paid: DomainEvent {
            let amount: Int
            static let schemaVersion = 2
            static func upcast(_ data: JSON, of type: String, from version: Int) throws -> JSON {
                ["amount": JSON(try data.decode(Paid.self).amount * 100)]
            }
        }
        try await log.append(Paid(amount: 1), to: "s")
        let row = #"{"type":"Paid","amount":5}"#
        let error = await #expect(throws: EventStoreError.self) { try await self.load(row) }
        #expect(error?.message.contains("schemaVersions") == true)
        options.schemaVersions = ["Paid": 1]
        try await load(row + row)
        options.schemaVersions = ["Paid": 2]
        #expect(try await load(row).warnings.isEmpty)
        #expect(try await stored().map { try $0.decode(Paid.self).amount } == [1, 500, 500, 5])
        options.schemaVersions = ["Paid": 0]
        await #expect(throws: EventStoreError.self) { try await self.load(row) }
    }

    @Test func aRowOfTotalsIsNamedAsTheLikelyCause() async {
        options.map[.type] = ["action"]
        let error = await #expect(throws: EventStoreError.self) { try await self.load("who,action\na,b\nTotal,\n") }
        #expect(error?.message.contains("looks like a total") == true)
    }

    @Test func anExportIsNotGivenANameThatPromisesGzip() async {
        let path = folder.appending(path: "all.jsonl.gz").path
        await #expect(throws: EventStoreError.self) { try await self.log.export(to: path) }
        #expect(!FileManager.default.fileExists(atPath: path))
    }

    @Test func errorsNameSettingsAndNoFlags() async {
        let error = await #expect(throws: EventStoreError.self) { try await self.load("{}") }
        #expect(error?.message.contains("LoadOptions.type") == true)
        #expect(error?.message.contains("--") == false)
        options.batchSize = 0
        await #expect(throws: EventStoreError.self) { try await self.load("") }
    }

    @Test func aReusedIDIsTheLogsOwnConflict() async throws {
        let text = "type,id\na,1\nb,1\n"
        let error = await #expect(throws: EventStoreError.self) { try await self.load(text) }
        #expect(error?.conflict == .id("1", stream: "default", found: nil))
        options.skipsConflicts = true
        #expect(try await load(text).conflicts == 1)
    }

    @Test func aLoadThatWaitsForItsPipeCanBeCancelled() async throws {
        let pipe = Pipe()
        let (commits, committed) = AsyncStream.makeStream(of: Int.self)
        options.batchSize = 100
        let task = Task { [log, options] in
            let path = "/dev/fd/\(pipe.fileHandleForReading.fileDescriptor)"
            return try await log.load(files: [path], options: options) { committed.yield($0.appended) }
        }
        try pipe.fileHandleForWriting.write(contentsOf: Data("{\"type\":\"t\"}\n".utf8))
        #expect(await commits.first { _ in true } == 1)
        task.cancel()
        await #expect(throws: CancellationError.self) { try await task.value }
        #expect(try await stored().count == 1)
        try pipe.fileHandleForWriting.close()
    }

    @Test(arguments: [EventFormat.jsonLines, .csv, .cloudEvents])
    func anExportHoldsEachEventsTextAndLoadsAgain(format: EventFormat) async throws {
        try await load("type,stream,time\na,s,2026-03-01\nb,s,2026-03-02\nc,other,2026-03-03\n")
        let path = folder.appending(path: "out").path
        let report = try await log.export(.stream("s"), as: format, to: path)
        #expect(report.events == 2 && report.position == 3)
        let events = try await stored().prefix(2)
        let lines = [format.header].compactMap { $0 } + events.map(format.text(of:))
        #expect(try String(contentsOfFile: path, encoding: .utf8) == lines.map { $0 + "\n" }.joined())

        let copy = EventLog.inMemory()
        try await copy.load(files: [path])
        #expect(
            try await stored(in: copy).map { [$0.type, $0.id, "\($0.time)"] }
                == events.map { [$0.type, $0.id, "\($0.time)"] })
    }

    @Test func aDuplicateWithAnotherTimeIsRefusedUnlessItIsOfAnEarlierLoad() async throws {
        let row = "view,7,2026-03-01\n"
        let error = await #expect(throws: EventStoreError.self) {
            try await self.load("type,id,time\n" + row + row + "view,7,2026-03-02\n")
        }
        #expect(error?.message.hasPrefix("in, line 4: ") == true)
        #expect(try await load("type,id,time\n" + row).warnings.isEmpty)
        let inLog = try await load("type,id,time\nview,7,2026-03-03\n")
        #expect(inLog.warnings.first?.message.contains("map[.id] = []") == true)
    }

    @Test func aTableOfEventsLoadsAgainAsItWas() async throws {
        try await load(#"{"type":"=a","stream":"'-s","tags":["x,y"],"metadata":{"k":1},"data":-1.50} {"type":"b"}"#)
        let path = folder.appending(path: "out.csv").path
        try await log.export(as: .csv, to: path)
        let copy = EventLog.inMemory()
        options.jsonColumns = ["data"]
        try await copy.load(files: [path], options: options)
        func parts(_ event: RecordedEvent) -> [String] {
            [event.type, event.stream, event.id, "\(event.time)", "\(event.metadata)", "\(event.data)"] + event.tags
        }
        #expect(try await stored(in: copy).map(parts) == stored().map(parts))
    }
}
