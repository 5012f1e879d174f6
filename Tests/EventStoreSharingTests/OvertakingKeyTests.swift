import Dispatch
import EventStore
import EventStoreEncryption
import Synchronization
import Testing

/// Lets another machine act just before one of its fetches.
private final class Interrupted: SharedLog {
    let name = "interrupted"
    private let log: any SharedLog
    private let fetchesBefore: Int
    private let interruption: @Sendable () async throws -> Void
    private let fetches = Atomic(0)

    init(_ log: any SharedLog, after fetchesBefore: Int, by interruption: @escaping @Sendable () async throws -> Void) {
        self.log = log
        self.fetchesBefore = fetchesBefore
        self.interruption = interruption
    }

    func lastSequence(creatingIfMissing: Bool, within limit: Duration) throws -> Int {
        try log.lastSequence(creatingIfMissing: creatingIfMissing, within: limit)
    }

    func fetch(from first: Int, count: Int, within limit: Duration) throws -> [StoredMessage] {
        if fetches.add(1, ordering: .relaxed).oldValue == fetchesBefore {
            let done = DispatchSemaphore(value: 0)
            Task { [interruption] in
                await #expect(throws: Never.self) { try await interruption() }
                done.signal()
            }
            done.wait()
        }
        return try log.fetch(from: first, count: count, within: limit)
    }

    func publish(_ message: StoredMessage, within limit: Duration) throws -> Publication {
        try log.publish(message, within: limit)
    }
}

struct OvertakingKeyTests {
    @Test(arguments: 0..<3) func aChangeOfKeyDuringAReadIsNoOutage(fetchesBefore: Int) async throws {
        let devices = Devices(key: try randomKey())
        let writer = try await devices.hub()
        try await writer.add("first")

        let key = try randomKey()
        var options = devices.options
        options.key = key
        let log = Interrupted(devices.server.connect(), after: fetchesBefore) { try await writer.rekey(to: key) }
        // With no time to try again, an outage would be an error.
        let reader = try await EventLog.open(
            at: devices.folder + "/reader", sharing: Sharing(log, timeout: .zero), options: options)
        #expect(try await reader.ids() == ["first"])
    }
}
