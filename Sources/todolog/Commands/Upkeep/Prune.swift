import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let prune = Command(
        name: "prune",
        summary: "Remove the oldest events, to keep a store within an age or a size",
        details: """
            The other events keep their positions, streams their versions, and the todos stay as they are. A cascade \
            is never split. This cannot be undone. It is exit 3 if a consumer, a mirror or another app still needs \
            the events, or if the size cannot be met. It is exit 1 if --before leaves events that are over a day too old.
            """,
        options: [
            Prune.before, Prune.through, Prune.keepBytes, Prune.forgetNames, Prune.archive, Prune.force, Prune.yes,
            .timeZone,
        ],
        examples: [
            Example("Keep 30 days", "todolog prune --before 30d --yes"),
            Example("Keep 50 MB, and the rest elsewhere", "todolog prune --keep-bytes 50MB --archive old.events --yes"),
        ],
        run: Prune.run)
}

private enum Prune {
    static let before = Option("before", "TIME", help: "Up to the first event whose time is not before TIME")
    static let through = Option("through", "P", help: "Up to and including position P")
    static let keepBytes = Option("keep-bytes", "SIZE", help: "Until the whole folder fits, such as 50MB or 2GiB")
    static let forgetNames = Option(
        "forget-names", help: "Keep no trace of pruned streams and tags; conditions on them then fail")
    static let archive = Option("archive", "DIR", help: "First copy what goes into this store, at the same positions")
    static let force = Option(
        "force", help: "Also past consumers and mirrors, and other apps' cascades and base states")
    static let yes = Option("yes", help: "Confirm; without it, only say what would go")

    static func run(_ call: Invocation) throws -> ExitCode {
        let arguments = call.arguments
        try arguments.forbid(before, with: through, keepBytes)
        try arguments.forbid(through, with: keepBytes)
        let size = try arguments.value(keepBytes, as: byteCount)
        let cutOff = try arguments.time(before)
        guard
            let limit = try cutOff.map(PruneLimit.before)
                ?? arguments.integer(through).map(PruneLimit.through) ?? size.map(PruneLimit.keepingBytes)
        else { throw Failure("prune needs --before, --through or --keep-bytes") }

        let kept = try call.app.keptStates()
        let isForced = arguments.has(force)
        let isConfirmed = arguments.has(yes)
        let forgets = arguments.has(forgetNames)
        let folder = arguments.value(archive)
        let pruning = try call.withLog(for: .connected, "Pruning") { log, _ in
            try await log.prune(
                limit, keeping: kept, force: isForced, archivingTo: folder, forgettingNames: forgets,
                stoppingShort: false,
                dryRun: !isConfirmed)
        }
        let events = pruning.pruned.counting("event") + (cutOff.map { " from before \($0)" } ?? "")
        let leftovers = try cutOff.flatMap { try Leftovers(of: pruning, before: $0, call) }
        if let leftovers { Console.warn(leftovers.message) }
        guard isConfirmed else {
            throw Failure(
                "this would prune \(events) for good, and leave those from position \(pruning.first) on; add --yes to do it"
            )
        }

        if let size,
            case let bytes = try call.withLog(for: .connected, "Measuring", { log, _ in try await log.byteCount }),
            bytes > size
        {
            let cause = pruning.heldBy.first.map { "the rest is needed by \($0)" } ?? "nothing more can be pruned"
            Console.warn("the store still takes \(bytes.asByteSize): \(cause)")
        }
        if call.wantsJSON {
            var members = [("pruned", JSON(pruning.pruned)), ("first", JSON(pruning.first))]
            if let cutOff { members.append(("before", JSON(cutOff.description))) }
            if pruning.olderLeft > 0 { members.append(("olderLeft", JSON(pruning.olderLeft))) }
            try call.output.line(json: JSON(members: members))
        } else {
            try call.output.line("Pruned \(events). The log now begins at position \(pruning.first).")
        }
        return leftovers?.areFarTooOld == true ? .no : .done
    }

    /// The events from before the cut-off that stay, since a prune takes only the log's beginning.
    private struct Leftovers {
        /// Events seldom arrive in the exact order of their times. One that is late by less than this goes next time.
        private static var tolerance: Duration { .seconds(86_400) }

        let message: String
        let areFarTooOld: Bool

        /// Nil if there are none.
        init?(of pruning: Pruning, before cutOff: Timestamp, _ call: Invocation) throws {
            guard pruning.olderLeft > 0 else { return nil }
            let rest = Query.all.after(pruning.first - 1).limit(1)
            let (younger, tooOld) = try call.withLog(for: .connected, "Reading") { log, _ in
                try await log.withView {
                    (try $0.events(rest.since(cutOff)), try $0.events(rest.until(cutOff - Self.tolerance)))
                }
            }
            areFarTooOld = !tooOld.isEmpty
            let obstacle = younger.first.map {
                " behind the one at position \($0.position), whose time is \($0.time); to go past it, use --through"
            }
            message = "\(pruning.olderLeft.counting("event")) from before \(cutOff) must stay\(obstacle ?? "")"
        }
    }

    private static func byteCount(_ text: String) throws -> Int {
        let units: [String: Double] = [
            "": 1, "b": 1, "k": 1e3, "kb": 1e3, "m": 1e6, "mb": 1e6, "g": 1e9, "gb": 1e9, "t": 1e12, "tb": 1e12,
            "kib": 0x1p10, "mib": 0x1p20, "gib": 0x1p30, "tib": 0x1p40,
        ]
        let digits = text.prefix { $0.isASCII && $0.isNumber || $0 == "." }
        guard let number = Double(digits),
            let unit = units[text.dropFirst(digits.count).drop { $0 == " " }.lowercased()],
            number * unit < 0x1p62
        else { throw Failure("'\(text)' is not a size; write one as 500kB, 50MB or 2GiB") }
        return Int(number * unit)
    }
}
