import Dispatch
import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let forward = Command(
        name: "forward",
        summary: "POST events to a collector as CloudEvents batches",
        operands: Operands("URL"),
        details: """
            Sends each event at least once, in order. A cursor, by default one for each URL, moves only when the \
            collector answers 2xx, so the next run goes on where this one stopped.

            Lost connections and the answers 408, 429 and 5xx are retried with backoff, and 413 halves the batch. \
            Redirects are not followed.

            $TODOLOG_FORWARD_TOKEN is sent as a bearer token. $SSL_CERT_FILE names certificates to trust. \
            $https_proxy, $http_proxy, $all_proxy and $no_proxy apply; for an http:// URL, the proxy sees the token.

            A retry waits about 250 ms, doubling up to 30 s, or as long as Retry-After says. It is exit 5 when the \
            retries are spent, if Retry-After is over five minutes, and at once for any other answer or an untrusted \
            certificate. A request stays within about 1 MiB. If one event alone is refused, skip it with --after. \
            Neither the token nor the URL is printed or stored.
            """,
        options: [.only, .header, .single, .consumer, .follow, .retries, .requestTimeout, .requestEvents]
            + FilterOptions.all,
        examples: [
            Example("Send what is new, from cron", "todolog forward https://collector.example/events"),
            Example(
                "Keep sending purchases, with only their totals",
                "todolog forward https://collector.example/sales --type purchase --only data.total --follow"),
        ]
    ) { call in
        let forwarding = try Forwarding(call.arguments)
        let follows = call.arguments.has(.follow)
        let store = try call.store(for: follows ? .existing : .reading, mayIdle: true)
        let forwarder = try forwarding.forwarder(in: store)
        forwarder.sendsSingly = call.arguments.has(.single)
        forwarder.onWarning = Console.warn
        var reported: Int?

        /// Sends what the log now holds. Returns nil if there may be more to come.
        func catchUp() throws -> Void? {
            try Progress.show("Forwarding") { _ in try forwarder.catchUp(with: store) }
            if forwarder.forwarded != reported {
                try report(forwarder.forwarded - (reported ?? 0), through: forwarder.position, on: call)
                reported = forwarder.forwarded
            }
            return forwarder.isFinished ? () : nil
        }
        try follows ? Subscription(to: store).first(blocking: catchUp) : catchUp()
        return .done
    }

    private static func report(_ count: Int, through position: Int, on call: Invocation) throws {
        if call.wantsJSON {
            try call.output.line(json: ["forwarded": JSON(count), "position": JSON(position)])
        } else {
            try call.output.line("Forwarded \(count.counting("event")), up to position \(position)")
        }
        try call.output.flush()
    }
}

extension Option {
    fileprivate static let only = Option("only", "FIELD", help: "Send only these fields of the data", repeats: true)
    fileprivate static let retries = Option(
        "retries", "N", help: "How often to send a batch again (default 5; with --follow, for ever)")
    fileprivate static let header = Option("header", "'NAME: VALUE'", help: "Send this header too", repeats: true)
    fileprivate static let single = Option("single", help: "Send each event alone, in CloudEvents' structured mode")
    fileprivate static let requestTimeout = Option("timeout", "DURATION", help: "The limit for a request (default 30s)")
    fileprivate static let requestEvents = Option("batch", "N", help: "The most events in a request (default 500)")
}

/// The arguments of `forward`, checked before the store is opened.
private struct Forwarding {
    private let arguments: Arguments
    private let cursorName: String
    private let selection: DataSelection?
    private let batchEvents: Int
    private let policy: RetryPolicy
    private let collector: HTTPCollector

    init(_ arguments: Arguments) throws {
        let url = arguments.operands[0]
        self.arguments = arguments
        // A URL may hold a secret, so only its hash is stored or shown.
        cursorName = arguments.value(.consumer) ?? "forward-" + String(url.withBytes { XXHash.hash($0) }, radix: 16)
        _ = try FilterOptions.filter(from: arguments)
        try arguments.forbid(.single, with: .requestEvents)
        selection = arguments.has(.only) ? try DataSelection(fields: arguments.values(.only)) : nil
        batchEvents = try arguments.integer(.requestEvents, atLeast: 1) ?? 500
        policy = RetryPolicy(retries: try arguments.integer(.retries) ?? (arguments.has(.follow) ? nil : 5))
        let timeout = try arguments.value(.requestTimeout, as: Duration.init(parsing:)) ?? .seconds(30)
        guard timeout > .zero, timeout <= .seconds(86_400) else { throw Failure("--timeout must be from 1ms to 1d") }
        collector = try HTTPCollector(
            url: url, token: Environment["TODOLOG_FORWARD_TOKEN"], headers: arguments.values(.header),
            isSingle: arguments.has(.single), timeout: timeout)
    }

    func forwarder(in store: Store) throws -> Forwarder {
        var consumer = try NamedCursor(named: cursorName, in: store, arguments: arguments)
        let start = consumer.position
        let effects = Forwarder.Effects(
            saveCursor: { try consumer.advance(to: $0) },
            wait: { delay, reason in
                Console.warn("the collector did not take a batch: \(reason); trying again in \(delay.brief)")
                _ = DispatchSemaphore(value: 0).wait(timeout: .now() + .microseconds(Int(delay.microseconds)))
            })
        return Forwarder(
            after: start, filter: try FilterOptions.filter(from: arguments, in: store), selection: selection,
            batchEvents: batchEvents, collector: collector,
            policy: policy, effects: effects)
    }
}
