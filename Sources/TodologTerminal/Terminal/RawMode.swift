import EventFormats
import EventStoreBase
import EventStoreCommandLine
import EventStoreToolPlatform
import Synchronization

/// Takes the terminal over, and gives it back as it was.
///
/// A process has one terminal and signal handlers take no context, so the state is static. ``leave()`` makes only
/// calls that are safe in a signal handler.
enum RawMode {
    /// The alternate screen, no wrapping, bracketed paste and no cursor.
    private static let setUp: StaticString = "\u{1B}[?1049h\u{1B}[?7l\u{1B}[?2004h\u{1B}[?25l"
    private static let tearDown: StaticString = "\u{1B}[0m\u{1B}[?25h\u{1B}[?2004l\u{1B}[?7h\u{1B}[?1049l"

    private static let isActive = Atomic(false)
    private static let isDrawing = Atomic(false)
    // Written only while `isActive` is false.
    nonisolated(unsafe) private static var original = termios()

    /// Returns false if there is no terminal to take. Entering again renews the settings, which a shell may have reset.
    static func enter() -> Bool { JobControl.allowingStops(takeTerminal) }

    private static func takeTerminal() -> Bool {
        if !isActive.load(ordering: .acquiring) {
            // From the background this stops the process until it is in front, so the settings are not the shell's own.
            tcdrain(STDIN_FILENO)
            guard tcgetattr(STDIN_FILENO, &original) == 0 else { return false }
            isActive.store(true, ordering: .releasing)
        }
        var raw = original
        cfmakeraw(&raw)
        guard tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0 else { return false }
        send(setUp)
        return true
    }

    /// Writes a frame, unless the terminal has been given back.
    @MainActor
    static func draw(_ output: String) {
        isDrawing.store(true, ordering: .sequentiallyConsistent)
        defer { isDrawing.store(false, ordering: .sequentiallyConsistent) }
        guard isActive.load(ordering: .sequentiallyConsistent) else { return }
        // A terminal that cannot be written to has hung up, and the keyboard reports that.
        output.withBytes { try? Descriptor.standardOutput.write($0) }
    }

    static func leave() {
        guard isActive.exchange(false, ordering: .sequentiallyConsistent) else { return }
        // A frame that is under way must not land on the shell's screen. The wait has an end, since a crash may have
        // come in the middle of that very frame.
        for _ in 0..<500 where isDrawing.load(ordering: .sequentiallyConsistent) { poll(nil, 0, 1) }
        send(tearDown)
        tcsetattr(STDIN_FILENO, TCSANOW, &original)
    }

    /// Leaves raw mode on a fatal signal, crashes included, and then lets the signal take its former course.
    static func leaveOnFatalSignals() {
        process_on_fatal_signals { RawMode.leave() }
    }

    /// A terminal that cannot be written to is gone, and needs neither setting up nor restoring.
    private static func send(_ text: StaticString) {
        _ = write(STDOUT_FILENO, text.utf8Start, text.utf8CodeUnitCount)
    }
}
