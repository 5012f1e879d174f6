import Foundation
import Testing

@testable import EventStore

struct CacheBackupTests {
    @Test func aCacheThatIsHalfwayThroughAnEraseIsBackedUpOnlyOnceItHasCaughtUp() async throws {
        let devices = Devices()
        let (path, backup) = (devices.folder + "/hub", devices.folder + "/backup")
        let hub = try await devices.hub()
        try await hub.add("1")
        await hub.close()
        try await EventLog.open(at: devices.folder + "/other", sharing: devices.sharing).erase(stream: "notes")
        // A catch-up that is cut off leaves this. The first message made the log, and the third is the erase.
        try AwaitedMessage(folder: Folder(store: path, in: PosixFileSystem())).raise(to: 3)

        #expect(await kind { try await EventLog.open(at: path).backup(to: backup) } == .unavailable)
        try await devices.hub().backup(to: backup)
        #expect(try await EventLog.open(at: backup).withView { try $0.events(.all).map(\.isErased) } == [true])
    }
}
