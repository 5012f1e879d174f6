import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let consume = Command(
        name: "consume",
        summary: "Run a command for each event, and remember which succeeded",
        operands: Operands("NAME -- COMMAND...", count: 2...Int.max),
        details: """
            COMMAND runs with no shell. The event's line is its stdin, and $TODOLOG_POSITION, $TODOLOG_ID, $TODOLOG_TYPE and \
            $TODOLOG_STREAM are set. The cursor of NAME moves when it exits with 0, so it gets each event at least once, in order.
            When the attempts at an event are spent, consume exits with 1, and the next run begins with that event. The cursor \
            remembers its filters; --after resets it.
            """,
        options: [Consume.attempts, Consume.backoff, Consume.park, Consume.retryParked, .follow] + FilterOptions.all,
        examples: [
            Example("Alert on each failed deploy", "todolog consume alerts --type deploy.failed --follow -- ./notify"),
            Example(
                "Use a shell, with the event's text as data", #"todolog consume log -- sh -c 'logger "$TODOLOG_TYPE"'"#),
            Example("Try again what was set aside", "todolog consume alerts --retry-parked -- ./notify"),
        ],
        run: Consume.run)
}

private enum Consume {
    static let attempts = Option("attempts", "N", help: "How often to try one event (default 5)")
    static let backoff = Option(
        "backoff", "DURATION", help: "The wait after a failure, which then doubles (default 1s)")
    static let park = Option(
        "park", help: "Set aside an event whose attempts are spent, go on, and exit with 1 at the end")
    static let retryParked = Option("retry-parked", help: "Try each event that was set aside once more, and no others")

    static func run(_ call: Invocation) throws -> ExitCode {
        let arguments = call.arguments
        try arguments.forbid(retryParked, with: .follow, FilterOptions.after)
        let options = try options(from: arguments)
        _ = try FilterOptions.filter(from: arguments)
        let store = try call.store(for: options.follows ? .following : .reading, mayIdle: true)
        let filter = try FilterOptions.filter(from: arguments, in: store)
        let handler = Handler(command: Array(arguments.operands.dropFirst()), filter: filter)
        let name = arguments.operands[0]
        let log = EventLog(store)

        Interruption.watch()
        defer { Interruption.takeEffect() }
        let parked: Int
        if arguments.has(retryParked) {
            guard try store.cursor(named: name) != nil else {
                throw Failure("there is no consumer '\(name)'; todolog consumers lists them")
            }
            parked = try untilInterrupted { try await log.consumer(name).retryParked(handler.handle).count }
        } else {
            let consumer = try NamedCursor(named: name, in: store, arguments: arguments).handOver(
                to: log, reading: filter.query)
            parked = try untilInterrupted {
                let before = Set(try await consumer.parked().map(\.position))
                try await consumer.run(options: options, handler.handle)
                return try await consumer.parked().count { !before.contains($0.position) }
            }
        }
        if call.wantsJSON { try call.output.line(json: ["handled": JSON(handler.successes), "parked": JSON(parked)]) }
        guard parked == 0 else {
            throw Failure("\(parked.counting("event")) failed and stayed parked; --retry-parked tries again", code: .no)
        }
        return .done
    }

    private static func options(from arguments: Arguments) throws -> Consumer.Options {
        var options = Consumer.Options()
        options.attempts = try arguments.integer(attempts, atLeast: 1) ?? options.attempts
        options.backoff = try arguments.duration(backoff) ?? options.backoff
        options.longestBackoff = max(options.longestBackoff, options.backoff)
        options.follows = arguments.has(.follow)
        if !arguments.has(park) { options.parkingLimit = 0 }
        return options
    }

    /// An interruption lets the running command end, and the cursor be saved.
    private static func untilInterrupted(_ work: @escaping @Sendable () async throws -> Int) throws -> Int {
        let task = Task { try await work() }
        Executor.start {
            Interruption.wait()
            task.cancel()
        }
        do {
            return try Executor.wait { try await task.value }
        } catch CommandError.failed(let position, _) {
            throw Failure(
                "the command failed at position \(position), and the next run begins there; --park goes on past such events",
                code: .no)
        }
    }
}

private enum CommandError: Error, CustomStringConvertible {
    case failed(position: Int, status: Int)

    var description: String {
        switch self {
        case .failed(_, let status): "the command exited with \(status)"
        }
    }
}

/// Runs the command for one event after another.
private final class Handler: Sendable {
    private static let variables: [String: @Sendable (RecordedEvent) -> String] = [
        "TODOLOG_POSITION": { String($0.position) }, "TODOLOG_ID": \.id, "TODOLOG_TYPE": \.type,
        "TODOLOG_STREAM": \.stream,
    ]

    private let command: Subprocess
    private let filter: EventFilter
    private let count = Guarded(0)

    var successes: Int { count.withLock { $0 } }

    init(command words: [String], filter: EventFilter) {
        command = Subprocess(words, replacing: Array(Self.variables.keys))
        self.filter = filter
    }

    @Sendable func handle(_ event: RecordedEvent) async throws {
        let status: Int
        do {
            var scratch = ByteBuffer()
            guard try filter.admits(event, scratch: &scratch) else { return }
            status = try await Executor.run { [command] in
                var line = ByteBuffer()
                EventLine.write(event, to: &line)
                line.append(literal: "\n")
                return try command.run(input: line.bytes, variables: Self.variables.mapValues { $0(event) })
            }
            // Control-C reaches the command too, and that is no fault of the event.
            if status != 0, Interruption.hasCome { throw Interruption() }
        } catch {
            throw Consumer.Halt(error)
        }
        guard status == 0 else { throw CommandError.failed(position: event.position, status: status) }
        count.withLock { $0 += 1 }
    }
}
