/// Keeps every other reader off a consumer's name, since two would each handle the same events.
///
/// It is a `flock` on a file beside the cursor, so it ends with its process. The file goes with the claim.
package final class NameClaim: Companion {
    private let name: String
    private let store: Store
    private let held = Guarded<(any File)?>(nil)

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
                guard held == nil else { return false }
                try store.requireWritable()
                // The last holder may remove the file between our opening and our locking it.
                repeat { held = try lock() } while try held?.status().isLinked == false
                return true
            }
        }
    }

    package func release() {
        held.withLock { held in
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
        guard try file.tryLock() else {
            throw EventStoreError(
                .conflict,
                "The consumer \(name.debugDescription) has another reader. Stop that one, or use another name.")
        }
        return file
    }
}
