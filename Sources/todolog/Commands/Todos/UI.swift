import Dispatch
import EventFormats
import EventStore
import EventStoreCommandLine
import TodologTerminal

extension Command {
    static let ui = Command(
        name: "ui",
        summary: "Work on the todos in a full-screen terminal app",
        details: """
            Press ? for the keys. Other processes' changes appear as they are committed, and t steps through the \
            list's past. All that you do is recorded as a session, by default under a new name made of the time.
            """,
        options: [.session],
        examples: [
            Example("Open the list", "todolog ui"),
            Example(
                "Record a bug, then save it for replay",
                "todolog ui --session bug && todolog export --session bug -o bug.jsonl"),
        ]
    ) { call in
        let session = try call.arguments.sessionTags().first?.splitOnce(at: ":")?.after ?? newSessionName()
        guard TodoTerminalApp.hasTerminal else {
            throw Failure("ui needs a terminal to read keys from and draw on; in a script, use list, add and done")
        }
        let log = EventLog(try call.store(for: .writing, mayIdle: true))
        runOnMainActorAndExit(call) {
            guard try await TodoTerminalApp.run(on: log, session: session) else { return }
            Console.note("Recorded as session \(session); todolog export --session saves it for replay")
        }
    }

    /// Such as `ui-20260301-140500-9f2c`. The last part tells apart two that start in the same second.
    private static func newSessionName() -> String {
        let digits = Timestamp.now.description.filter(\.isNumber)
        return
            "ui-\(digits.prefix(8))-\(digits.dropFirst(8).prefix(6))-\(String(Int.random(in: 0x1000...0xFFFF), radix: 16))"
    }

    /// The main actor runs only once the main thread is handed to Dispatch, which never hands it back.
    private static func runOnMainActorAndExit(_ call: Invocation, _ body: @escaping @MainActor () async throws -> Void)
        -> Never
    {
        // This thread never touches it again.
        nonisolated(unsafe) let call = call
        Task { @MainActor in
            var code = ExitCode.done
            do {
                try await body()
            } catch {
                let failure = Failure(error)
                Console.error(failure.message)
                code = failure.code
            }
            call.closeStore()
            code.exit()
        }
        dispatchMain()
    }
}
