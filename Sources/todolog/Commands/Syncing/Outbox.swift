import EventFormats
import EventReplay
import EventStore
import EventStoreCommandLine

extension Command {
    static let outbox = Command(
        name: "outbox",
        summary: "Show what waits to be synced, and what a sync refused or changed",
        details: """
            A refused commit is kept until it is discarded. --discard also takes out a commit that still waits. A changed \
            outcome can be exported as a session, whose replay shows the old answer beside the new one.
            """,
        options: [OutboxCommand.discard, OutboxCommand.show, OutboxCommand.export, OutboxCommand.output],
        examples: [
            Example("What is left to sync?", "todolog outbox"),
            Example(
                "Store a refused commit after all",
                "todolog outbox --show bob | todolog append && todolog outbox --discard bob"),
            Example("See what changed", "todolog outbox --export ID -o changed.jsonl && todolog replay changed.jsonl"),
        ]
    ) { call in
        try OutboxCommand(call: call).run()
    }
}

private struct OutboxCommand {
    static let discard = Option("discard", "ID", help: "Drop the commit that has an event with this id")
    static let show = Option("show", "ID", help: "Print the events of a refused commit, as read does")
    static let export = Option("export", "ID", help: "Write a changed outcome as a session file")
    static let output = Option("output", "FILE", help: "Where --export writes; by default stdout", short: "o")

    let call: Invocation

    func run() throws -> ExitCode {
        let arguments = call.arguments
        try arguments.forbid(Self.discard, with: Self.show, Self.export, Self.output)
        try arguments.forbid(Self.show, with: Self.export, Self.output)
        let store = try call.store(for: .reading)
        if let id = arguments.value(Self.discard) {
            guard try store.discard(id: id) else {
                throw Failure("the outbox has no event with the id '\(id)'", code: .no)
            }
            Console.note("Discarded \(id)")
        }
        let outbox = try store.outboxStatus()
        if let id = arguments.value(Self.show) {
            try printEvents(of: id, in: outbox)
        } else if let id = arguments.value(Self.export) {
            guard let changed = outbox.changed.last(where: { $0.id == id }) else {
                throw Failure("no changed outcome has the id '\(id)'", code: .no)
            }
            guard changed.before[0].role == .input else {
                throw Failure(
                    "'\(id)' has no answers to replay; it changed because an erase or a forgetting reached it")
            }
            let servers = try call.app.servers()
            try store.read { try Session(of: changed, on: servers, in: $0) }.write(
                to: arguments.value(Self.output) ?? "-")
        } else {
            try call.wantsJSON ? printJSON(outbox) : printForPeople(outbox)
        }
        return .done
    }

    private func printEvents(of id: String, in outbox: Outbox) throws {
        guard let refused = outbox.refused.first(where: { $0.inputIDs.contains(id) }) else {
            throw Failure("no refused commit has an event with the id '\(id)'", code: .no)
        }
        call.output.printsData = true
        for event in refused.events {
            EventLine.write(event, to: &call.output.buffer)
            try call.output.endLine()
        }
    }

    private func printJSON(_ outbox: Outbox) throws {
        let refused = outbox.refused.flatMap { commit in
            commit.inputIDs.map { id -> JSON in ["id": JSON(id), "reason": JSON(commit.reason)] }
        }
        try call.output.line(json: ["pending": JSON(outbox.pending), "refused": JSON(elements: refused)])
    }

    private func printForPeople(_ outbox: Outbox) throws {
        try call.output.line(
            outbox.pending == 0
                ? "Nothing waits."
                : "\(outbox.pending.counting("event")) waiting, after position \(outbox.confirmedPosition).")
        for refused in outbox.refused {
            try call.output.line(
                "Refused \(refused.id) (\(refused.events.count.counting("event"))): \(refused.reason)".escapingControls)
        }
        for changed in outbox.changed.suffix(Self.changesShown) {
            let (before, after) = (Self.answers(in: changed.before), Self.answers(in: changed.after))
            let how =
                changed.after[0].isErased || changed.after[0].role != .input
                ? "an erase or a forgetting reached it while it waited"
                : before == after ? "the same kinds of answers, with other content" : "\(before) became \(after)"
            try call.output.line("Changed \(changed.id) (\(changed.after[0].type)): \(how)".escapingControls)
        }
        if case let more = outbox.changed.count - Self.changesShown, more > 0 {
            try call.output.line("\(more.counting("earlier outcome")) changed too.")
        }
    }

    private static let changesShown = 20

    private static func answers(in cascade: [RecordedEvent]) -> String {
        let types = cascade.dropFirst().filter { $0.role != .report }.map(\.type)
        return types.isEmpty ? "no answer" : types.joined(separator: ", ")
    }
}
