/// How far one consumer has got.
public struct ConsumerSummary: Hashable, Sendable {
    /// Its name.
    public let name: String
    /// The position of its cursor.
    public let position: Int
    /// How many positions lie between that and the end of the log, whatever its filter.
    public let behind: Int
    /// How many events it has parked.
    public let parked: Int
}

extension EventLog {
    /// Every consumer that has saved a cursor, sorted by the UTF-8 bytes of their names.
    ///
    /// A damaged cursor has lost its name, and is listed at position 0 under that of its file.
    public func consumers() async throws -> [ConsumerSummary] {
        try await Executor.runCancellably { [store] in try store.consumers.summaries() }
    }

    /// All that needs the log's history, whichever process it runs in: consumers, read models, buses and kept projections.
    public func dependants() async throws -> [Dependant] {
        try await reading { [store] in try store.dependants.list(in: $0).all() }
    }

    /// Takes something that is gone for good off that list, so that it no longer holds pruning back. If it runs again, it
    /// is listed again.
    ///
    /// - Returns: False if nothing has that name.
    /// - Throws: `.stillNeeded` for a bus or a projection that has a base state. Only a forced prune drops that.
    @discardableResult public func removeDependant(named name: String) async throws -> Bool {
        try await Executor.run { [store] in
            try store.requireWritable()
            let wasConsumer = try (1...Limits.nameBytes).contains(name.utf8.count) && store.consumers.delete(name)
            guard !wasConsumer else { return true }
            let owners = try store.read { try $0.baseStates() }.filter { !$0.isBlank }.map(\.owner)
            if owners.contains(where: { name == ($0.bus.isEmpty ? $0.name : $0.bus) }) {
                throw EventStoreError(
                    .stillNeeded,
                    "\(name) has a base state, which is all that is left of its pruned events. To give that up for good, "
                        + "force a prune of some of its events that does not keep it.")
            }
            return try store.dependants.removeRecords(named: name)
        }
    }
}

extension Consumer {
    /// The events that ``run(options:_:)`` has given up on, oldest first.
    public func parked() async throws -> [ParkedEvent] {
        try await Executor.runCancellably { try log.store.consumers.parked(by: name) }
    }

    /// Gives up a parked event for good.
    public func discard(_ event: ParkedEvent) async throws {
        try await Executor.run { try log.store.consumers.unpark([event.position], of: name) }
    }

    /// Removes the cursor and the parked events, so that this name starts from the beginning if it is used again.
    /// Stop its reader first, or that saves the cursor anew.
    ///
    /// - Returns: False if there was nothing to remove.
    @discardableResult
    public func delete() async throws -> Bool { try await Executor.run { try log.store.consumers.delete(name) } }
}

/// The consumers of one store, whoever runs them. Its calls block.
package struct ConsumerDirectory {
    fileprivate let store: Store

    package func summaries() throws -> [ConsumerSummary] {
        try store.read { try store.dependants.list(in: $0).all() }.filter { $0.kind == .consumer }.map {
            ConsumerSummary(name: $0.name, position: $0.position, behind: $0.behind, parked: $0.parked)
        }
    }

    package func parked(by name: String) throws -> [ParkedEvent] { try store.read { try lot(of: name).events(in: $0) } }

    /// Returns false if there was nothing to remove.
    package func delete(_ name: String) throws -> Bool {
        try store.requireWritable()
        // The cursor goes first. Should the rest fail, the consumer then repeats its parked events and loses none.
        let hadCursor =
            try Cursors(on: store.dependants.shelf).remove(name)
            || name.hasSuffix(Cursors.suffix) && store.dependants.removeRecords(named: name)
        let parked = try lot(of: name).positions()
        try unpark(parked, of: name)
        return hadCursor || !parked.isEmpty
    }

    func unpark(_ positions: [Int], of name: String) throws {
        try store.requireWritable()
        try lot(of: name).remove(positions)
    }

    func lot(of name: String) throws -> ParkingLot { try ParkingLot(of: name, on: store.dependants.shelf) }
}

extension Store {
    package var consumers: ConsumerDirectory { ConsumerDirectory(store: self) }
}
