import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let forget = Command(
        name: "forget",
        summary: "Blank a subject's personal values in every file",
        operands: Operands("SUBJECT"),
        details: """
            A personal value is an object such as {"$personal":"member:7","value":"Ann"}, anywhere in an event or a base \
            state. It loses its value, and the event still applies. Later values about the subject are blanked too, until \
            it is readmitted. This works on any app's store. It cannot be undone, and does not reach backups, archives or \
            exported sessions.
            """,
        options: [Forget.yes],
        examples: [Example("Forget a member", "todolog forget member:7 --yes")],
        run: Forget.run)

    static let readmit = Command(
        name: "readmit",
        summary: "Store new personal values about a subject that was forgotten",
        operands: Operands("SUBJECT"),
        details: "The values that were forgotten stay gone.",
        options: [],
        examples: [Example("A member has joined again", "todolog readmit member:7")],
        run: Forget.readmit)
}

private enum Forget {
    static let yes = Option("yes", help: "Confirm; without it, only say how many events would lose a value")

    static func run(_ call: Invocation) throws -> ExitCode {
        let subject = call.arguments.operands[0]
        let store = try call.store(for: .connected)
        let isPreview = !call.arguments.has(yes)
        let erasure = try Progress.show("Forgetting") { progress in
            try store.forget(subject, isPreview: isPreview) { progress.update(done: Int($0 * 100), of: 100) }
        }
        let places = erasure.erased.counting("event") + (erasure.reachedPruned ? " and in base states" : "")
        guard !isPreview else { throw Failure("this would blank values in \(places) for good; add --yes to do it") }
        if erasure.erased == 0, !erasure.reachedPruned { Console.warn("the log holds no value about '\(subject)'") }
        try erasure.print("Blanked values in \(places).", for: call)
        return .done
    }

    static func readmit(_ call: Invocation) throws -> ExitCode {
        let subject = call.arguments.operands[0]
        let wasForgotten = try call.store(for: .connected).readmit(subject)
        if !wasForgotten { Console.warn("the log had not forgotten '\(subject)'") }
        if call.wantsJSON {
            try call.output.line(json: ["readmitted": JSON(wasForgotten)])
        } else if wasForgotten {
            try call.output.line("New values about '\(subject.escapingControls)' will be stored.")
        }
        return .done
    }
}
