import EventStore
import Foundation
import Testing

struct RepairedCacheTests {
    @Test func aCopyHearsOfAnEraseWhoseIntentWasFetchedAgain() async throws {
        let devices = Devices()
        var hub = try await devices.hub()
        try await hub.add("1", to: "first")
        try await hub.erase(stream: "first")
        try await hub.add("2", to: "second")
        let checkpoint = try await hub.change(after: nil).checkpoint
        try await hub.add("3")
        try await hub.erase(stream: "second")
        try await hub.add("4")
        try await hub.compact()
        try await hub.add("5")
        await hub.close()

        // This segment began with the second erase's intent.
        try FileManager.default.removeItem(atPath: devices.folder + "/hub/0000000000000004.log")
        hub = try await devices.hub()
        try await hub.repair()
        try await hub.prune(.through(2))
        let change = try await hub.change(after: checkpoint)
        #expect(change.startsOver || change.prunedErasures.map(\.stream) == ["second"])
    }

    @Test func aForgettingBetweenTwoLostSegmentsStillHolds() async throws {
        let devices = Devices()
        var hub = try await devices.hub()
        try await hub.add("1")
        try await hub.erase(stream: "notes")
        try await hub.add("2", data: JSON(encoding: Personal("text", about: "ann")))
        try await hub.forget("ann")
        try await hub.add("3")
        try await hub.forget("bob")
        try await hub.add("4")
        await hub.close()

        for first in [2, 3] {
            try FileManager.default.removeItem(atPath: devices.folder + "/hub/000000000000000\(first).log")
        }
        hub = try await devices.hub()
        try await hub.repair()
        #expect(try await hub.hasForgotten("ann"))
        try await hub.prune(.through(4))
        #expect(try await hub.hasForgotten("ann"))
    }
}
