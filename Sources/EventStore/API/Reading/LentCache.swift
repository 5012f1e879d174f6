/// One job's use of the cache files that the engine lends to other modules. Any number of threads may share it.
///
/// A file has a name and a number, and holds whatever its maker made of one view. The engine checksums it, ties it to a
/// checkpoint, bounds the room of all such files, and removes them at each alteration. Nothing here fails: a file that
/// cannot be loaded or saved is made again.
package final class LentCache: Sendable {
    private struct State {
        var canSave: Bool
        var standings: [Checkpoint: Bool] = [:]
        /// How the names of the files that the job needs begin. Those must not make room for each other.
        var needed: Set<String> = []
    }

    /// The files may always take this much, and beyond it half as much as the log.
    private static var usualAllowance: Int { 16 << 20 }

    private let view: LogView
    private let leastAllowance: Int
    private let state: Guarded<State>
    private let room = Guarded<CacheRoom?>(nil)

    private var files: CacheFiles { view.context.caches.lent }

    /// - Parameter leastAllowance: The bytes that all files may take however small the log is. Tests lower it.
    package init(of view: LogView, leastAllowance: Int? = nil) {
        self.view = view
        self.leastAllowance = leastAllowance ?? Self.usualAllowance
        state = Guarded(State(canSave: view.maySaveCaches))
    }

    /// False once it is known that saving is in vain.
    package var canSave: Bool { state.withLock { $0.canSave } }

    /// Keeps the files of this name from being removed to make room for another that this job saves.
    package func willNeed(_ name: String) { state.withLock { _ = $0.needed.insert(self.filePrefix(of: name)) } }

    /// What `parse` makes of a file. That may come from an earlier view than this one, or from a later one.
    package func load<Value>(_ name: String, number: Int, parse: (Bytes, _ owner: SharedBytes) throws -> Value)
        -> Value?
    {
        guard let saved = files.load(self.fileName(name, number), key: "\(name) \(number)", for: view.log),
            goesOn(saved.checkpoint)
        else { return nil }
        return try? parse(saved.content, saved.owner)
    }

    /// - Parameters:
    ///   - last: The last position that it speaks of. Unless that waits in an outbox, the file outlasts a sync.
    ///   - isNeededByOthers: Whether the job's other files are of no use without it, and so may make room for it.
    package func save(
        _ content: Bytes, as name: String, number: Int, through last: Int = 0, isNeededByOthers: Bool = false
    ) {
        guard canSave else { return }
        let fileName = self.fileName(name, number)
        let needed = isNeededByOthers ? [] : state.withLock { $0.needed }
        var canGoOn = false
        view.context.diagnostics.attempt("Saving the cache \(name)") {
            canGoOn = try files.save(
                fileName, key: "\(name) \(number)",
                through: last > view.confirmedPosition ? view.position : view.confirmedPosition, of: view.log,
                makeRoom: { try makeRoom($0, for: fileName, sparing: needed.union([self.filePrefix(of: name)])) },
                content: { $0.append(content) })
        }
        if !canGoOn { state.withLock { $0.canSave = false } }
    }

    private func filePrefix(of name: String) -> String { files.folder.fileName(for: name) + "." }

    private func fileName(_ name: String, _ number: Int) -> String {
        filePrefix(of: name) + String(number) + Caches.lentSuffix
    }

    /// The files that one job saved share their checkpoint, so most need no look at the log.
    private func goesOn(_ checkpoint: Checkpoint) -> Bool {
        if let known = state.withLock({ $0.standings[checkpoint] }) { return known }
        let goesOn = (try? view.log.standing(of: checkpoint).goesOn) == true
        state.withLock { $0.standings[checkpoint] = goesOn }
        return goesOn
    }

    /// The caller holds the store's lock.
    private func makeRoom(_ bytes: Int, for fileName: String, sparing needed: Set<String>) throws -> Bool {
        try room.withLock { room in
            if room == nil {
                let logBytes = try Segment.byteCount(in: view.log.files.folder)
                room = try CacheRoom(for: files, allowance: files.allowance(usual: max(leastAllowance, logBytes / 2)))
            }
            return try room?.claim(bytes, for: fileName) { needed.contains(where: $0.hasPrefix) } == true
        }
    }
}
