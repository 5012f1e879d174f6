import EventStoreEncryption
import EventStoreSQLite
import Foundation
import Testing

final class EncryptedLogTests {
    struct Notes: TableProjection {
        static let schema = "CREATE TABLE notes (text TEXT)"

        func apply(_ event: AnyEvent, _ record: RecordedEvent, in database: Database) throws {
            try database.execute("INSERT INTO notes VALUES (?)", record.data["text"]?.string)
        }
    }

    let folder = FileManager.default.temporaryDirectory.appendingPathComponent(UUID().uuidString).path
    let key = try! EncryptionKey(bytes: 0..<32 as Range<UInt8>)
    let note = NewEvent(type: "wrote", stream: "diary", data: ["text": "zebra"], id: "first")
    var path: String { folder + "/log" }

    init() throws { try FileManager.default.createDirectory(atPath: folder, withIntermediateDirectories: true) }
    deinit { try? FileManager.default.removeItem(atPath: folder) }

    @Test func eachConversionKeepsTheEventsAndStopsOtherHandles() async throws {
        let plain = try await open(nil)
        try await plain.append([note])
        #expect(await kind { try await self.open(self.key) } == .notEncrypted)
        #expect(try await EventLog.encrypt(at: path, with: key))
        #expect(try await !EventLog.encrypt(at: path, with: key))
        #expect(await kind { try await plain.append([self.note]) } == .missingKey)

        let (log, other, newKey) = (
            try await open(key), try await open(key), try EncryptionKey.generate(at: folder + "/key")
        )
        try await log.rekey(to: newKey)
        #expect(await kind { try await other.append([self.note]) } == .wrongKey)
        #expect(try await log.append([note]).duplicates == 1)

        #expect(try await EventLog.decrypt(at: path, with: EncryptionKey(contentsOfFile: folder + "/key")))
        #expect(await kind { try await log.append([self.note]) } == .notEncrypted)
        #expect(try await open(nil).append([note]).duplicates == 1)
    }

    @Test func withoutItsKeyALogCanOnlyBeCheckedAndCopied() async throws {
        try await open(key).append([note])
        var options = EventLog.Options()
        options.allowsMissingKey = true
        let locked = try await EventLog.open(at: path, options: options)
        #expect(try await locked.verify().events == 1)
        try await locked.backup(to: folder + "/backup")
        #expect(await kind { try await locked.append([self.note]) } == .missingKey)
        #expect(await kind { for try await _ in locked.read(.all) {} } == .missingKey)
        options.key = key
        #expect(try await EventLog.open(at: folder + "/backup", options: options).append([note]).duplicates == 1)
    }

    @Test func aReadModelTakesAFileOnlyIfThatIsIntended() async throws {
        let (log, file) = (try await open(key), folder + "/notes.db")
        try await log.append([note])
        #expect(await kind { try await ReadModel(Notes(), of: log, at: file) } == .invalidInput)
        #expect(!FileManager.default.fileExists(atPath: file))
        for model in [
            try await ReadModel(Notes(), of: log),
            try await ReadModel(Notes(), of: log, at: file, allowsPlainText: true),
        ] {
            #expect(try await model.query("SELECT text FROM notes") == ["zebra"])
        }
    }

    private func open(_ key: EncryptionKey?) async throws -> EventLog {
        var options = EventLog.Options()
        options.key = key
        return try await EventLog.open(at: path, options: options)
    }

    private func kind<Result>(of body: () async throws -> Result) async -> EventStoreError.Kind? {
        do {
            _ = try await body()
            return nil
        } catch {
            return (error as? EventStoreError)?.kind
        }
    }
}
