import EventBus
import EventStore

/// The todo app's bus for a program that may block, such as a command. Use it from one thread at a time.
package final class TodoBus {
    /// A request that was recorded with an error response.
    package struct Refusal: Sendable {
        /// The request's index in its batch.
        package let index: Int
        package let error: TodoError
    }

    private let bus: BlockingBus

    /// Reads nothing until the first request.
    package init(_ store: Store) throws { bus = BlockingBus(store, servers: try TodoApp.serverSet()) }

    /// Makes one commit of `batch`, in which the events at the ascending indexes `inputs` are requests to run.
    ///
    /// The other events set off nothing, but copied responses do change the todos.
    package func append(
        _ batch: EventBatch, inputs: [Int], conditions: [Condition] = [], skippingConflicts: Bool = false
    ) throws -> (receipt: Receipt, refusals: [Refusal]) {
        let commit = try bus.append(
            batch, inputs: inputs, conditions: conditions, skippingConflicts: skippingConflicts
        ) { try TodoApp.refusal(in: $0) }
        return (commit.receipt, commit.outcomes.map { Refusal(index: $0.index, error: $0.value) })
    }

    /// Commits one request, and returns the events that it set off.
    package func send(_ request: TodoEvent, tags: [String] = []) throws -> [TodoEvent] {
        let batch = try EventBatch([NewEvent(request, stream: TodoApp.stream, tags: tags)])
        let commit = try bus.append(batch, inputs: [0]) { cascade in
            try cascade.dropFirst().compactMap { try $0.value(as: TodoEvent.self) }
        }
        return commit.outcomes.flatMap(\.value)
    }

    var store: Store { bus.store }

    /// The todos, with every commit so far applied.
    package func todos() throws -> TodoTable {
        try bus.catchUp()
        return bus.servers.todos
    }

    /// Saves a snapshot if one is due. Call it after the last request, so that the next program starts quickly.
    package func finish() { bus.saveSnapshotIfDue() }
}
