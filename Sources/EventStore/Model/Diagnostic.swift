/// Something that a log's owner should hear of, though no call failed. See ``EventLog/Options/onDiagnostic``.
public struct Diagnostic: Sendable, CustomStringConvertible {
    /// What it is about. Later versions may add kinds.
    public struct Kind: Hashable, Sendable, CustomStringConvertible {
        /// The kind's name.
        public let description: String

        /// The app may not be getting what it means, as when two Swift types claim one event type.
        public static let warning = Kind(description: "warning")
        /// Work that no caller waits for has failed, such as indexing, repacking or saving a snapshot.
        public static let backgroundFailure = Kind(description: "backgroundFailure")
        /// What an interrupted writer left was finished or set aside. No acknowledged event was lost.
        public static let recovery = Kind(description: "recovery")
        /// A consumer starts over, since its cursor is damaged or the log has another history.
        public static let rewoundCursor = Kind(description: "rewoundCursor")
        /// A consumer or a read goes on after events that were pruned before it saw them.
        public static let missedEvents = Kind(description: "missedEvents")
        /// An observer of a bus was not told of an event, since that could not be read or decoded.
        public static let unheardEvent = Kind(description: "unheardEvent")
        /// A consumer has given up on an event, and gone past it. Nothing handles it until it is tried again.
        public static let parkedEvent = Kind(description: "parkedEvent")
        /// An attempt of a consumer's or an effect's handler has failed.
        public static let failedAttempt = Kind(description: "failedAttempt")
        /// A call has waited for another writer for a second, and waits on.
        public static let slowLock = Kind(description: "slowLock")
    }

    /// What it is about.
    public let kind: Kind
    /// The explanation for people. Its wording may change.
    public let message: String
    /// The error behind a failure.
    public let error: (any Error)?

    /// The same as `message`.
    public var description: String { message }

    package init(_ kind: Kind, _ message: String, error: (any Error)? = nil) {
        self.kind = kind
        self.message = message
        self.error = error
    }
}

extension Diagnostic {
    /// The warning that a log's `recorded` lies in the future. Nil within a minute, by which clocks may well differ.
    package init?(recorded: Timestamp, aheadOf now: Timestamp) {
        guard recorded > now + .seconds(60) else { return nil }
        self.init(
            .warning,
            "The log has a commit recorded at \(recorded), which is ahead of the clock. One of the two is wrong. "
                + "Until then, `recorded` stands still, and `time` is the clock's.")
    }
}

/// Passes one handle's diagnostics on to the app.
package final class Diagnostics: Sendable {
    private let handler: (@Sendable (Diagnostic) -> Void)?
    private let said = Guarded<Set<String>>([])

    init(to handler: (@Sendable (Diagnostic) -> Void)?) { self.handler = handler }

    /// Without a handler, whatever may need a change in the app or on the machine goes to stderr.
    package func report(_ diagnostic: Diagnostic) {
        if let handler { return handler(diagnostic) }
        guard diagnostic.kind != .recovery, diagnostic.kind != .slowLock else { return }
        System.writeToStandardError("EventStore: \(diagnostic.message)\n")
    }

    /// For a diagnostic that has reached the app or stderr by another way too.
    func reportToHandler(_ diagnostic: Diagnostic) { handler?(diagnostic) }

    /// Says a thing once, however often it is noticed.
    package func reportOnce(_ diagnostic: Diagnostic) {
        let isNews = said.withLock { said in
            if said.count >= 1024 { said.removeAll() }
            return said.insert(diagnostic.message).inserted
        }
        if isNews { report(diagnostic) }
    }

    package func warnOnce(_ message: String) { reportOnce(Diagnostic(.warning, message)) }

    /// Runs work that no answer depends on, and reports its failure. Having no right to write is no failure.
    package func attempt(_ task: @autoclosure () -> String, _ work: () throws -> Void) {
        do {
            try work()
        } catch let error as EventStoreError where error.isReadOnly || error.kind == .closed {
        } catch is CancellationError {
        } catch {
            reportOnce(Diagnostic(.backgroundFailure, "\(task()) failed: \(error)", error: error))
        }
    }
}
