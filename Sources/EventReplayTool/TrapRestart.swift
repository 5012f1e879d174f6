import EventFormats
import EventStoreCommandLine
import EventStoreToolPlatform

/// Lets a replay stream at full speed, and still survive a trap that nobody expected.
///
/// The trap starts the program again. It then knows to run the servers in a child process first.
enum TrapRestart {
    private static let variable = "EVENT_REPLAY_TRAPPED"

    /// Whether this run follows a trap.
    ///
    /// - Throws: If it does, and the session came through a pipe.
    static func hasHappened() throws -> Bool {
        guard Environment[variable] != "pipe" else {
            let advice = "save the session to a file and replay that, to learn which input it was"
            throw Failure("the servers trapped, and a pipe cannot be read again; \(advice)", code: .no)
        }
        return Environment[variable] != nil
    }

    static func arm(readsPipe: Bool) {
        replay_restart_on_trap(CommandLine.unsafeArgv, variable, readsPipe ? "pipe" : "file")
    }
}
