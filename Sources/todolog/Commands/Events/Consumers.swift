import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let consumers = Command(
        name: "consumers",
        summary: "List the consumers and mirrors and how far behind they are, or delete one",
        details: """
            A consumer is a name with a cursor, as consume, read --consumer, forward and Swift programs keep them. 'behind' \
            counts positions to the end of the log, whatever its filters. 'parked' counts the events that its handler \
            gave up on. Mirrors and other read models are listed too, since a prune waits for them all.
            """,
        options: [Consumers.parked, Consumers.delete],
        examples: [
            Example("Who is behind?", "todolog consumers"),
            Example("What could the mailer not send?", "todolog consumers --parked mailer"),
            Example("Forget one that is gone for good", "todolog consumers --delete mailer"),
        ],
        run: Consumers.run)
}

private enum Consumers {
    static let parked = Option("parked", "NAME", help: "List this consumer's parked events")
    static let delete = Option(
        "delete", "NAME", help: "Remove a cursor and its parked events, or any dependant that info lists")

    static func run(_ call: Invocation) throws -> ExitCode {
        try call.arguments.forbid(parked, with: delete)
        if let name = call.arguments.value(delete) {
            try delete(name, call)
        } else if let name = call.arguments.value(parked) {
            try listParked(of: name, call)
        } else {
            try list(call)
        }
        return .done
    }

    private static func list(_ call: Invocation) throws {
        let consumers = try call.withLog(for: .reading, "Listing") { log, _ in try await log.dependants() }.readers
        if call.wantsJSON {
            return try call.output.line(json: ["consumers": JSON(elements: consumers.map(\.json))])
        }
        guard !consumers.isEmpty else { return Console.note("No consumers yet. consume NAME makes one.") }
        try call.output.table(Table(consumers: consumers))
    }

    private static func listParked(of name: String, _ call: Invocation) throws {
        let events = try call.withLog(for: .reading, "Listing") { log, _ in
            let events = try await log.consumer(name).parked()
            if events.isEmpty, try await !log.consumers().contains(where: { $0.name == name }) { throw unknown(name) }
            return events
        }
        if call.wantsJSON {
            let objects = events.map { event -> JSON in
                [
                    "position": JSON(event.position), "type": event.record.map { JSON($0.type) } ?? .null,
                    "failures": JSON(event.failures), "time": JSON(event.time.description), "error": JSON(event.error),
                ]
            }
            return try call.output.line(json: ["parked": JSON(elements: objects)])
        }
        guard !events.isEmpty else { return Console.note("'\(name)' has no parked events.") }
        var table = Table([.number("position"), "type", .number("failures"), .dim("last tried"), .shrinking("error")])
        for event in events {
            table.add([
                String(event.position), event.record?.type ?? "(gone)", event.failures.grouped, event.time.description,
                event.error,
            ])
        }
        try call.output.table(table)
    }

    private static func delete(_ name: String, _ call: Invocation) throws {
        let wasThere = try call.withLog(for: .existing, "Deleting") { log, _ in
            let claim = NameClaim(on: name, in: log.store)
            try claim.hold()
            defer { claim.release() }
            return try await log.removeDependant(named: name)
        }
        guard wasThere else { throw unknown(name) }
        if call.wantsJSON {
            try call.output.line(json: ["deleted": JSON(name)])
        } else {
            try call.output.line("Deleted the consumer '\(name.escapingControls)'.")
        }
    }

    private static func unknown(_ name: String) -> Failure {
        Failure("there is no consumer '\(name)'; todolog consumers lists them")
    }
}

extension [Dependant] {
    /// Those that have a place in the log, and so can be behind.
    var readers: [Dependant] { filter { $0.kind == .consumer || $0.kind == .readModel } }
}

extension Dependant {
    var json: JSON {
        [
            "name": JSON(name), "position": JSON(position), "behind": JSON(behind), "parked": JSON(parked),
            "kind": JSON(kind.description),
        ]
    }
}

extension Table {
    init(consumers: [Dependant]) {
        self.init([.shrinking("consumer"), .number("position"), .number("behind"), .number("parked")])
        for consumer in consumers {
            add([consumer.name, String(consumer.position), consumer.behind.grouped, consumer.parked.grouped])
        }
    }
}
