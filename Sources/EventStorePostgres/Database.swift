import EventStore
import EventStoreBase

/// Lends connections to a server that is safely set up, and words its complaints.
final class Database: Sendable {
    private static var mostIdle: Int { 2 }

    let address: Address
    /// Nil once it is closed.
    private let idle = Guarded<[Connection]?>([])

    init(at address: Address) { self.address = address }

    func close() { idle.withLock { $0 = nil } }

    /// Runs `body` on a connection, which is given up after any error. A transaction that it left open is then rolled back.
    func using<Result>(within limit: Duration, _ body: (Connection) throws -> Result) throws -> Result {
        do {
            let connection = try takeIdle() ?? connect(within: limit)
            let result = try body(connection)
            idle.withLock { if $0?.count ?? .max < Self.mostIdle { $0?.append(connection) } }
            return result
        } catch let complaint as Complaint {
            // The others may lead to the same failed server.
            idle.withLock { $0?.removeAll() }
            throw error(for: complaint)
        }
    }

    func requireSafety(of connection: Connection, within limit: Duration) throws {
        let found = try connection.run(SQL.hazards, within: limit)
        let hazard =
            found.isTrue(0, 0)
            ? "its server runs with fsync off. Turn that on"
            : found.isTrue(0, 1) ? "its table is unlogged. Run: ALTER TABLE todolog_messages SET LOGGED" : nil
        if let hazard { throw EventStoreError(.invalidInput, "\(address) could lose events: \(hazard).") }
    }

    private func takeIdle() -> Connection? {
        while let connection = idle.withLock({ $0?.popLast() }) {
            if connection.isIdle { return connection }
        }
        return nil
    }

    private func connect(within limit: Duration) throws -> Connection {
        let connection = try Connection(to: address)
        try requireSafety(of: connection, within: limit)
        try connection.prepareStatementsIfDirect(within: limit)
        return connection
    }

    private func error(for complaint: Complaint) -> any Error {
        switch complaint.code {
        case Complaint.lockTimeout:
            Outage("an earlier write has yet to end, as when a synchronous standby is down")
        case Complaint.missingRight:
            EventStoreError(
                .invalidInput,
                "\(address) refuses its user: \(complaint.message). That user must create the todolog_ tables, or be "
                    + "granted SELECT, INSERT, UPDATE and DELETE on them.")
        case _ where complaint.mayPass:
            Outage(complaint.message)
        default:
            EventStoreError(.unavailable, "\(address) refuses: \(complaint.message). Nothing was written.")
        }
    }
}
