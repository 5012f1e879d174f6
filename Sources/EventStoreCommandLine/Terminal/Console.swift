import EventFormats
import EventStore
import EventStoreToolPlatform

/// Stderr, for messages. They often quote users' text, so control characters are escaped here.
package enum Console {
    /// Whether the last line of the terminal holds a status that the next write must wipe.
    private static let showsStatus = Guarded(false)
    /// What errors start with.
    static let programName = Guarded("error")

    package static func note(_ message: String) { say("", message) }

    package static func warn(_ message: String) { say(Style(for: .standardError).yellow("warning: "), message) }

    package static func error(_ message: String) {
        say(Style(for: .standardError).red(programName.withLock { $0 } + ": "), message)
    }

    /// Asks for something that must not be seen. Nil unless somebody is at a terminal.
    package static func askSecret(_ prompt: String) -> String? {
        guard Descriptor.standardError.isTerminal else { return nil }
        return withClearLine { process_ask_secret(prompt.escapingControls).map { String(cString: $0) } }
    }

    /// Shows a line that the next write replaces.
    package static func status(_ text: String) {
        let room = (Descriptor.standardError.terminalSize?.columns ?? 80) - 1
        showsStatus.withLock { shown in
            write("\r\u{1B}[K" + text.escapingControls.truncated(toWidth: room))
            shown = true
        }
    }

    /// Wipes the status, and keeps it away while `body` writes to the same terminal.
    package static func withClearLine<Result>(_ body: () throws -> Result) rethrows -> Result {
        var result: Result?
        try showsStatus.withLock { shown in
            if shown { write("\r\u{1B}[K") }
            shown = false
            result = try body()
        }
        return result!
    }

    private static func say(_ prefix: String, _ message: String) {
        let lines = message.split(separator: "\n", omittingEmptySubsequences: false).map { String($0).escapingControls }
        withClearLine { write(prefix + lines.joined(separator: "\n") + "\n") }
    }

    private static func write(_ text: String) {
        // There is nowhere left to report that stderr is broken.
        text.withBytes { try? Descriptor.standardError.write($0) }
    }
}
