import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let erase = Command(
        name: "erase",
        summary: "Remove the data and metadata of some events from every file",
        details: """
            The events keep their type, stream, id, times and tags, and read back with "erased":true. Projections \
            skip them. With --field they lose only those values, and still apply. This cannot be undone, and does not reach backups or exported sessions.
            """,
        options: [
            Erase.stream, Erase.tag, Erase.position, Erase.field, Erase.cascades, Erase.noCascades, Erase.force,
            Erase.yes,
        ],
        examples: [
            Example("Erase a user's events", "todolog erase --stream user-42 --yes"),
            Example("Erase a todo that holds a secret", "todolog erase --tag todo:9f2c41d0 --yes"),
            Example("Take a token out of every login", "todolog erase --stream logins --field data.token --yes"),
        ],
        run: Erase.run)
}

private enum Erase {
    static let stream = Option("stream", "S", help: "The events of exactly this stream")
    static let tag = Option("tag", "X", help: "The events with this tag")
    static let position = Option("position", "P", help: "The one event at this position")
    static let field = Option("field", "PATH", help: "Set only this value to null, such as data.token", repeats: true)
    static let cascades = Option(
        "cascades", help: "Also the other events of their cascades, which may repeat their text")
    static let noCascades = Option("no-cascades", help: "Leave the other events of their cascades as they are")
    static let force = Option("force", help: "With --field, also change events that a Swift app may fail to read")
    static let yes = Option("yes", help: "Confirm; without it, only say how many events would be erased")

    static func run(_ call: Invocation) throws -> ExitCode {
        let (request, subject) = try request(from: call)
        let store = try call.store(for: .connected)
        let isPreview = !call.arguments.has(yes)
        let app = call.app
        let erasure = try Progress.show("Erasing") { progress in
            try store.erase(request, isPreview: isPreview, progress: { progress.update(done: Int($0 * 100), of: 100) })
            { view in
                guard request.fields.isEmpty, let (name, tag) = try app.partlyRemoved(request.target.query, view) else {
                    return
                }
                throw Failure("that would erase only part of the history of \(name); erase all of it with --tag \(tag)")
            }
        }
        let extent = (request.fields.isEmpty ? "" : "fields of ") + erasure.extent
        let others = erasure.othersReached.map { "whole cascades also reach \($0)" }
        guard !isPreview else {
            throw Failure("this would erase \(extent) for good\(others.map { " (\($0))" } ?? ""); add --yes to do it")
        }
        if erasure.erased == 0, !erasure.reachedPruned {
            Console.warn("no event with \(request.fields.isEmpty ? "content" : "such a field") has \(subject)")
        }
        if let others { Console.warn(others) }
        try erasure.print("Erased \(extent).", for: call)
        return .done
    }

    /// Also says for people what it names.
    private static func request(from call: Invocation) throws -> (EraseRequest, subject: String) {
        let arguments = call.arguments
        for (one, other) in [(stream, tag), (stream, position), (tag, position), (cascades, noCascades)] {
            try arguments.forbid(one, with: other)
        }
        let (target, subject): (EraseTarget, String) =
            if let name = arguments.value(stream) {
                (.stream(name), "the stream '\(name)'")
            } else if let name = arguments.value(tag) {
                (.tag(name), "the tag '\(name)'")
            } else if let number = try arguments.integer(position) {
                (.positions(number...number), "the position \(number)")
            } else {
                throw Failure("erase needs --stream, --tag or --position")
            }
        var request = EraseRequest(
            target, takingCascades: arguments.has(cascades) ? true : arguments.has(noCascades) ? false : nil)
        request.fields = arguments.values(field)
        request.amendments = call.app.amendments(request.fields.isEmpty ? target : nil)
        request.schemas = try call.app.servers().schemas
        request.isForced = arguments.has(force)
        return (request, subject)
    }
}

extension Erasure {
    fileprivate var extent: String {
        erased.counting("event") + (reachedPruned ? ", and what pruned ones had left" : "")
    }

    /// Prints the outcome of `erase` or `forget`, and warns of the copies that have yet to hear of it.
    func print(_ sentence: String, for call: Invocation) throws {
        for path in copies { Console.warn("\(path) may hold the text until its mirror or read model has run again") }
        guard call.wantsJSON else { return try call.output.line(sentence) }
        let lists = [("copies", copies), ("otherStreams", otherStreams), ("otherTags", otherTags)].filter {
            !$1.isEmpty
        }
        try call.output.line(json: JSON(members: [("erased", JSON(erased))] + lists.map { ($0, JSON($1)) }))
    }
}
