import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let erase = Command(
        name: "erase",
        summary: "Remove the data and metadata of some events from every file",
        details: """
            The events keep their type, stream, id, times and tags, and read back with "erased":true. Projections \
            forget them. This cannot be undone, and does not reach backups or exported sessions.
            """,
        options: [Erase.stream, Erase.tag, Erase.cascades, Erase.yes],
        examples: [
            Example("Forget a user", "todolog erase --stream user-42 --yes"),
            Example("Forget a todo that holds a secret", "todolog erase --tag todo:9f2c41d0 --yes"),
        ],
        run: Erase.run)
}

private enum Erase {
    static let stream = Option("stream", "S", help: "The events of exactly this stream")
    static let tag = Option("tag", "X", help: "The events with this tag")
    static let cascades = Option(
        "cascades", help: "Also the other events of their cascades, which may repeat their text")
    static let yes = Option("yes", help: "Confirm; without it, only say how many events would be erased")

    static func run(_ call: Invocation) throws -> ExitCode {
        let arguments = call.arguments
        try arguments.forbid(stream, with: tag)
        guard let target = arguments.value(stream).map(EraseTarget.stream) ?? arguments.value(tag).map(EraseTarget.tag)
        else {
            throw Failure("erase needs --stream or --tag")
        }
        let store = try call.store(for: .existing)
        guard arguments.has(yes) else {
            let erasure = try store.erasure(of: target, includingCascades: arguments.has(cascades))
            throw Failure("this would erase \(erasure.extent) for good; add --yes to do it")
        }
        let app = call.app
        let erasure = try Progress.show("Erasing") { progress in
            try store.erase(
                target, includingCascades: arguments.has(cascades), amending: app.amendments(target),
                progress: { progress.update(done: Int($0 * 100), of: 100) }
            ) { view in
                guard let (name, tag) = try app.partlyRemoved(target.query, view) else { return }
                throw Failure("that would erase only part of the history of \(name); erase all of it with --tag \(tag)")
            }
        }
        let count = erasure.erased
        let left = erasure.leftInCascades
        if count == 0, !erasure.reachedPruned {
            Console.warn(
                "no event with content has \(arguments.has(stream) ? "the stream" : "the tag") '\(target.name)'")
        }
        if left > 0 {
            Console.warn(
                "\(left.counting("other event")) of the same cascades may repeat the text; --cascades takes them too")
        }
        for path in erasure.copies {
            Console.warn("\(path) may hold the text until its mirror or read model has run again")
        }
        if call.wantsJSON {
            let copies = erasure.copies.isEmpty ? [] : [("copies", JSON(erasure.copies))]
            try call.output.line(json: JSON(members: [("erased", JSON(count))] + copies))
        } else {
            try call.output.line("Erased \(erasure.extent).")
        }
        return .done
    }
}

extension Erasure {
    fileprivate var extent: String {
        erased.counting("event") + (reachedPruned ? ", and what pruned ones had left" : "")
    }
}
