import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let retract = Command(
        name: "retract",
        summary: "Take back a range of events, as if they had never come",
        details: """
            They go from every file, and their ids are free again. Other events keep their positions, and no position \
            or version is used again. This cannot be undone, and does not reach backups or exported sessions.
            """,
        options: [Retract.after, Retract.through, Retract.yes],
        examples: [
            Example("Take back a load, as append reported it", "todolog retract --after 120 --through 5120 --yes")
        ],
        run: Retract.run)
}

private enum Retract {
    static let after = Option("after", "P", help: "The position before the first one to go")
    static let through = Option("through", "P", help: "The last position to go")
    static let yes = Option("yes", help: "Confirm; without it, only say how many events would go")

    static func run(_ call: Invocation) throws -> ExitCode {
        guard let start = try call.arguments.integer(after), let last = try call.arguments.integer(through) else {
            throw Failure("retract needs both --after and --through")
        }
        guard start < last else { throw Failure("no position lies after \(start) and up to \(last)") }
        let app = call.app
        let isConfirmed = call.arguments.has(yes)
        // A bus of another app that the store has no record of has the same rules for its effects as this one.
        let dependants = try call.store(for: .connected).dependants
        for kept in try app.keptStates() { dependants.keep(kept) }
        let count = try call.withLog(for: .connected, "Retracting") { log, progress in
            try await log.retract(start + 1...last, dryRun: !isConfirmed, progress: progress) { view in
                guard let (name, tag) = try app.partlyRemoved(.all.after(start).through(last), view) else { return }
                throw Failure(
                    "that would retract only part of the history of \(name); see all of it with read --tag \(tag)")
            }.retracted
        }
        guard isConfirmed else {
            throw Failure("this would retract \(count.counting("event")) for good; add --yes to do it")
        }
        if count == 0 { Console.warn("there are no events at those positions") }
        if call.wantsJSON {
            try call.output.line(json: ["retracted": JSON(count)])
        } else {
            try call.output.line("Retracted \(count.counting("event")).")
        }
        return .done
    }
}
