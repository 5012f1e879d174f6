/// Hands out the writer, under the store's lock, once all that earlier writers left unfinished has been finished.
///
/// Everything that writes comes this way but a repair, which must also work where recovery fails.
struct WriteGate: Sendable {
    let log: OpenLog
    let isReadOnly: Bool
    /// Does the rest of an alteration whose process died.
    let finishAlteration: @Sendable (LogWriter) throws -> Void
    /// Told what commits have left for background work, once the lock is free again.
    var onBacklog: (@Sendable (LogWriter.Backlog) -> Void)?

    /// Set for a handle that was opened to check or copy a store without its key.
    var isLocked = false

    /// Throws for a handle that can read no event.
    func requireUnlocked() throws {
        if isLocked { try log.folder.with(.none).requireFittingKey() }
    }

    func requireWritable() throws {
        try log.requireOpen()
        try requireUnlocked()
        guard isReadOnly else { return }
        throw EventStoreError(.readOnly, "\(log.folder.path) was opened read-only. Nothing was written.")
    }

    /// Takes the lock, recovers if need be, and lends `body` the writer at the end of the log.
    ///
    /// - Parameter finishing: False leaves an unfinished alteration to `body`, which must then commit no event.
    func withWriter<Result>(finishing: Bool = true, _ body: (LogWriter) throws -> Result) throws -> Result {
        try requireWritable()
        var backlog = LogWriter.Backlog()
        defer { onBacklog?(backlog) }
        return try log.withWriter { writer in
            defer { backlog = writer.takeBacklog() }
            _ = try log.history.confirming {
                // This is where a writer recovers: see `RecoveryPlan`.
                try writer.resume()
                return writer.active
            }
            try writer.active.segment.requireKey(in: log.folder)
            if finishing, writer.active.end.epoch.isUnfinished { try finishAlteration(writer) }
            let result = try body(writer)
            if let end = writer.activeIfResumed { log.history.remember(end) }
            return result
        }
    }

    /// A view keeps its files open, and their room taken. So each step of an alteration makes its own, and none is kept while
    /// they are replaced.
    func view(under writer: LogWriter, _ context: ViewContext) -> LogView {
        LogView(log: log.reader(at: writer.active), context: context, isUnderLock: true)
    }
}
