import EventFormats
import EventReplay
import EventStore
import EventStoreCommandLine

extension Command {
    static func sessions(of app: App) -> Command {
        Command(
            name: "sessions", summary: "List the named sessions",
            details: "An event joins a session when it is recorded under the session's name.",
            examples: [
                Example("See what there is to export", "\(app.name) sessions"),
                Example("Name the newest", "\(app.name) sessions --json | tail -1 | jq -r .name"),
            ]
        ) { call in
            let store = try app.store(call)
            let sessions = try Progress.show("Reading") { _ in try store.read { try SessionSummary.all(in: $0) } }
            if call.wantsJSON {
                for session in sessions { try call.output.line(json: session.json) }
            } else if sessions.isEmpty {
                Console.note("No named sessions yet.")
            } else {
                try call.output.table(Table(sessions))
            }
            if let crash = try CrashedSession.all(in: store).last {
                let place = "\(crash.input.type) in \(crash.stream), at \(crash.time.toTheSecond)"
                Console.note("The last crash was on \(place). '\(app.name) export --crash' writes its session.")
            }
            return .done
        }
    }
}

extension SessionSummary {
    fileprivate var json: JSON {
        [
            "name": .string(name), "events": .number(events), "inputs": .number(inputs),
            "from": .number(from), "through": .number(through),
            "first": .string(first.description), "last": .string(last.description),
        ]
    }
}

extension Table {
    fileprivate init(_ sessions: [SessionSummary]) {
        self.init([
            .shrinking("session"), .number("inputs"), .number("events"), .number("from"), .number("through"),
            .dim("first"), .dim("last"),
        ])
        for session in sessions {
            add([
                session.name, session.inputs.grouped, session.events.grouped, String(session.from),
                String(session.through), session.first.toTheSecond, session.last.toTheSecond,
            ])
        }
    }
}

extension Timestamp {
    var toTheSecond: String { description.prefix(19) + "Z" }
}
