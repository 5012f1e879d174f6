import EventStore

/// Runs a bus's waiting inputs again when its replica syncs. It has servers of its own, so the live bus goes on meanwhile.
///
/// Sendable because it is used only under the store's lock.
package final class Rerunner: InputRunner, @unchecked Sendable {
    private let servers: ServerSet
    private var projector: Projector<ServerSet>
    /// The transaction whose events the servers have heard, and how many of them. They are then ahead of the log.
    private var ahead: (transaction: Transaction, heard: Int)?
    private let scratch = EventBatch()

    /// Has every later sync of this handle run the inputs of these servers' bus.
    ///
    /// - Parameter servers: In their initial states, and used by nothing else.
    package static func lend(_ servers: ServerSet, to store: Store) {
        store.inputRunners.add(Rerunner(servers), for: servers.stream)
    }

    private init(_ servers: ServerSet) {
        self.servers = servers
        projector = Projector(servers)
    }

    package func owns(stream: Bytes) -> Bool { servers.streams.contains(stream) }

    package func knows(_ input: RecordedEvent) -> Bool { servers.knows(input) }

    package func requireReadable(_ view: LogView) throws { try servers.requireReadable(after: 0, in: view) }

    package func run(_ input: NewEvent, in transaction: Transaction) throws -> [RecordedEvent] {
        if ahead?.transaction !== transaction {
            if ahead.take() != nil { projector.reset() }
            try projector.catchUp(to: transaction.view)
            ahead = (transaction, 0)
        }
        try hearRest(of: transaction)
        let admitted = try transaction.admitted(input)
        let cascade = try servers.stage(
            admitted, at: transaction.origin(of: admitted), in: transaction, through: scratch)
        ahead?.heard = transaction.stagedCount
        return cascade.map(\.record)
    }

    package func confirm(_ transaction: Transaction) throws {
        guard ahead?.transaction === transaction else { return }
        try hearRest(of: transaction)
        projector.advance(to: try transaction.checkpointInHandle)
        ahead = nil
    }

    private func hearRest(of transaction: Transaction) throws {
        while let heard = ahead?.heard, heard < transaction.stagedCount {
            try servers.apply(transaction.record(staged: heard))
            ahead?.heard += 1
        }
    }
}
