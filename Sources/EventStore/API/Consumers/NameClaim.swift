/// Keeps every other reader off a consumer's name, since two would each handle the same events.
///
/// It is a `flock` on a file beside the cursor, so it ends with its process. The file goes with the claim. Where
/// cursors are in a shared log, it is a ``Lease`` as well.
package final class NameClaim: Companion {
    private let name: String
    private let store: Store
    private let held = Guarded<(file: any File, lease: Lease?)?>(nil)

    private var fileName: String { store.folder.cursors.fileName(for: name) + Cursors.claimSuffix }

    /// It holds nothing yet.
    package init(on name: String, in store: Store) {
        self.name = name
        self.store = store
        store.companions.add(self)
    }

    deinit { release() }

    /// Takes the name unless it has it, and returns whether it did. While the handle is suspended, it waits first.
    ///
    /// - Throws: `.conflict` if another reader has it.
    @discardableResult package func hold() throws -> Bool {
        try store.suspension.holding {
            try held.withLock { held in
                if let held, held.lease?.isHeld != false { return false }
                try store.requireWritable()
                if held == nil {
                    let lease = try makeLease()
                    // The last holder may remove the file between our opening and our locking it.
                    repeat { held = (try lock(), lease) } while try held?.file.status().isLinked == false
                }
                guard try held?.lease?.take() != false else { throw conflict(" on another machine") }
                return true
            }
        }
    }

    /// For a reader that is about to save its cursor. Throws `.conflict` if another machine has taken the name over.
    package func confirm() throws {
        guard let lease = held.withLock({ $0?.lease }), !lease.isHeld else { return }
        guard try lease.take() else { throw conflict(" on another machine") }
    }

    package func release() {
        held.withLock { held in
            held?.lease?.release()
            if held != nil { try? store.folder.cursors.remove(fileName) }
            held = nil
        }
    }

    package func letGo() async { _ = try? await Executor.run { self.release() } }
    package func catchUpWithLog() async {}

    private func lock() throws -> any File {
        let file = try ReservedSpace.lending(in: store.folder) {
            try store.folder.cursors.create()
            return try store.folder.cursors.open(fileName, for: .creating)
        }
        do {
            try store.folder.cursors.requireUnconverted()
        } catch {
            try? store.folder.cursors.remove(fileName)
            throw error
        }
        guard try file.tryLock() else { throw conflict() }
        return file
    }

    private func makeLease() throws -> Lease? {
        guard let shelf = try store.dependants.shelf as? SharedShelf else { return nil }
        return Lease(
            of: try shelf.fileName(for: name), on: shelf, cache: try store.log.reader().storeID,
            renewsItself: store.dependants.usesTimers)
    }

    private func conflict(_ place: String = "") -> EventStoreError {
        EventStoreError(
            .conflict,
            "The consumer \(name.debugDescription) has another reader\(place). Stop that one, or use another name.")
    }
}
