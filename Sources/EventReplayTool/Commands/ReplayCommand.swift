import EventBus
import EventFormats
import EventReplay
import EventStore
import EventStoreCommandLine

extension Command {
    static func replay(of app: App) -> Command {
        let replay = app.name + " replay"
        return Command(
            name: "replay", summary: "Run a session again and find where it differs",
            operands: Operands("[FILE|FOLDER|-]...", count: 0...Int.max, completion: .files),
            details: """
                Feeds the inputs to fresh servers, compares every cascade with the recorded one, and stops with exit 1 \
                at the first divergence or trap. FILE is a session, a log's printed events, or bare requests, which \
                have nothing to compare. Without FILE it checks the store. It writes to no store.

                Several files, or a folder, get a line each, with "file" in the JSON. The exit code is then 2 if any \
                was unreadable.

                The exit code tells of the replay, so it is 1 even if -o or --html has written a file about a \
                divergence. --trace and --html also show a session of other servers.
                """,
            options: ReplayCommand.options + [app.tool.invariantsSwitch],
            examples: [
                Example("See what a user's session did, cause by cause", "\(replay) bug.jsonl.lz4 --trace"),
                Example("Scrub through it in a browser", "\(replay) bug.jsonl.lz4 --html bug.html"),
                Example("Keep the fewest inputs that fail", "\(replay) bug.jsonl.lz4 --shrink -o small.jsonl"),
                Example("Take its users' text out", "\(replay) bug.jsonl.lz4 --redact -o public.jsonl"),
                Example("Ask what one input was to blame for", "\(replay) bug.jsonl.lz4 --skip 41"),
                Example("Accept a change of rules", "\(replay) golden.jsonl -o golden.jsonl"),
                Example("Check every session that was kept", "\(replay) sessions/"),
            ]
        ) { call in
            let paths = try call.arguments.sessionPaths()
            guard paths.count <= 1, paths == call.arguments.operands else {
                if let option = ReplayCommand.options.first(where: call.arguments.has) {
                    throw Failure("\(option.spelling) takes a single file")
                }
                return try FolderCommand(app: app, call: call).run(paths)
            }
            return try ReplayCommand(app, call).run()
        }
    }
}

extension ReplayTool {
    /// The flag that turns ``replaysWithInvariants`` around.
    var invariantsSwitch: Option {
        replaysWithInvariants
            ? Option("no-invariants", help: "Do not check the app's invariants")
            : Option("invariants", help: "Check the app's invariants after every input")
    }

    func invariants(forReplayWith arguments: Arguments) -> [Invariant] {
        replaysWithInvariants == arguments.has(invariantsSwitch) ? [] : invariants
    }
}

private struct ReplayCommand {
    static let to = Option("to", "P", help: "Stop after the cascade that holds this position")
    static let skip = Option("skip", "P", help: "Leave this input out and show what changes", repeats: true)
    static let trace = Option("trace", help: "Print each cascade as a tree")
    static let output = Option("output", "FILE", help: "Record the replay as a new session", short: "o")
    static let shrink = Option("shrink", help: "With -o, write the fewest inputs that still fail")
    static let html = Option("html", "FILE", help: "Write the time-travel page")
    static let debug = Option("debug", help: "Let a trap end this process, for a debugger or a backtrace")
    static let options =
        [to, skip, trace] + Pace.options + [output, shrink, ShrinkTimer.limit] + Redacting.options + [html, debug]

    private let app: App
    private let call: Invocation
    private let arguments: Arguments
    private let pace: Pace?
    private let timer: ShrinkTimer
    private let redacting: Redacting?
    private var session: Session
    private var plan: Replayer.Plan

    /// The session's servers that this program lacks. It can still be shown, but not checked.
    private let missing: [String]

    /// Whether this process has already trapped once, and printed the trace up to there.
    private let followsTrap: Bool

    /// Whether the session is in memory, and the servers run in a child process before they run here.
    private let isCareful: Bool

    private var servers: [any Server] { missing.isEmpty ? app.allServers : [] }

    init(_ app: App, _ call: Invocation) throws {
        self.app = app
        self.call = call
        arguments = call.arguments
        try Self.check(arguments)
        pace = try Pace(arguments)
        timer = try ShrinkTimer(arguments)
        redacting = try Redacting(arguments, app: app)
        let skipped = try arguments.values(Self.skip) { text in
            guard let position = Int(text), position > 0 else { throw Failure("expected a position, not '\(text)'") }
            return position
        }
        plan = Replayer.Plan(through: try arguments.integer(Self.to), skipped: Set(skipped))
        followsTrap = try TrapRestart.hasHappened()

        let isReadOnce = ![Self.skip, Self.output, Self.html].contains(where: arguments.has)
        let file = try arguments.operands.first.map { try SessionFile(path: $0, isReadOnce: isReadOnce) }
        session = try file.map { try app.session(in: $0, for: call) } ?? Self.wholeStore(of: app, call)
        missing = session.header.servers(missingFrom: app.allServers)
        if missing.isEmpty {
            plan.invariants = app.tool.invariants(forReplayWith: arguments)
        } else {
            plan.trustedFrom = 0
        }
        plan.reportsRunaway = arguments.has(Self.shrink) || redacting != nil

        let survivesTraps = missing.isEmpty && !arguments.has(Self.debug)
        isCareful = survivesTraps && (followsTrap || session.header.fatalPosition != nil || plan.reportsRunaway)
        if isCareful {
            session = try Progress.show("Reading") { [session] _ in try session.inMemory() }
        } else if survivesTraps {
            TrapRestart.arm(readsPipe: file?.isPipe == true)
        }
    }

    private static func check(_ arguments: Arguments) throws {
        try arguments.require(output, for: shrink)
        try arguments.require(shrink, for: ShrinkTimer.limit)
        if !arguments.has(html) { try arguments.require(output, for: Redacting.redact) }
        try arguments.forbid(shrink, with: skip, to, debug)
        try arguments.forbid(Redacting.redact, with: skip, to, debug)
        try arguments.forbidStandardOutput(for: output, html)
    }

    private static func wholeStore(of app: App, _ call: Invocation) throws -> Session {
        try app.store(call).read { view in
            let excerpt = try LogExcerpt(view)
            let stream = try app.stream(in: view, for: call)
            // The servers of a pruned store start from their base states.
            return try excerpt.after > 0
                ? excerpt.export(servers: app.tool.servers, stream: stream).session : excerpt.session(stream: stream)
        }
    }

    func run() throws -> ExitCode {
        guard missing.isEmpty || redacting == nil && [Self.trace, Pace.speed, Self.html].contains(where: arguments.has)
        else { throw app.lacking(missing) }
        let replay = try play()
        if redacting == nil { try writePage(of: session, plan: plan, outcome: replay) }
        guard missing.isEmpty else { throw app.lacking(missing) }
        if plan.compares { try app.checkOwnership(of: replay) }

        // A trap in recording anew starts the program again, so that comes before anything is reported.
        let isRenewing = arguments.has(Self.output) && !arguments.has(Self.shrink) && redacting == nil
        let renewed = isRenewing ? Result { try rerecord() } : nil
        try call.output.whileAnyoneReads { try report(replay) }
        if let renewed = try renewed?.get(), let path = arguments.value(Self.output) {
            try Progress.show("Recording") { _ in try renewed.write(to: path) }
            Console.note("Recorded \((renewed.header.events ?? 0).counting("event")) anew in \(path)")
        } else if arguments.has(Self.shrink) || redacting != nil {
            try writeReport(of: replay)
        }
        return replay.divergence == nil && replay.fault == nil ? .done : .no
    }

    // MARK: Playing

    private func play() throws -> Replay {
        let replayer = try Replayer(missing.isEmpty ? session : session.withoutServers, on: servers, plan: plan)
        if isCareful { try Progress.show("Replaying in a child process") { _ in try replayer.foreseeTrap() } }
        let traces = !followsTrap && (arguments.has(Self.trace) || pace != nil && !call.wantsJSON)
        let tree = traces ? CascadeTree(call) : nil
        var pace = followsTrap ? nil : pace
        func loop(_ progress: Progress?) throws {
            var count = 0
            while let turn = try replayer.nextTurn() {
                pace?.wait(until: turn.recorded.first.time)
                try tree?.print(turn, divergence: replayer.divergence)
                // The next input may trap, and take what is buffered with it.
                if traces { try call.output.flush() }
                count += 1
                if count & 0xFFF == 0 { progress?.update(count.counting("input")) }
            }
        }
        if traces {
            try call.output.whileAnyoneReads { try loop(nil) }
        } else {
            try Progress.show("Replaying", during: loop)
        }
        return try replayer.playToEnd()
    }

    /// Plays the inputs once more, and compares nothing.
    private func rerun(skipping skipped: Set<Int>) throws -> Replay {
        let plan = Replayer.Plan(compares: false, through: plan.through, skipped: skipped)
        return try isCareful
            ? session.playSafely(on: servers, plan: plan) : Replayer(session, on: servers, plan: plan).playToEnd()
    }

    private func report(_ replay: Replay) throws {
        let report = ReplayReport(replay, of: session.header, presenter: app.tool.presenter, output: call.output)
        if call.wantsJSON { return try call.output.line(json: .object(report.members)) }
        if plan.skipped.isEmpty {
            try report.printState()
        } else {
            let whole = try Progress.show("Replaying with every input") { _ in try rerun(skipping: []) }
            try report.printChanges(since: whole, skipped: plan.skipped)
        }
        try report.printVerdict()
        if replay.divergence != nil, !arguments.operands.isEmpty, session.header.events == nil {
            Console.note("Without a header, the servers start afresh. For part of a log, use '\(app.name) export'.")
        }
    }

    // MARK: Writing

    private func writePage(of session: Session, plan: Replayer.Plan, outcome: Replay) throws {
        guard let path = arguments.value(Self.html) else { return }
        // A file's name may be a user's text too.
        let file = redacting == nil ? arguments.operands.first?.split(separator: "/").last : "Redacted session"
        let title = session.name ?? file.map(String.init) ?? "The store"
        let page = ReplayPage(session, title: title, servers: servers, plan: plan, outcome: outcome)
        let isCut = try Progress.show("Writing the page") { _ in try page.write(to: path) }
        Console.note(
            "Wrote \(path)" + (isCut ? ", with part of this long session; --to P shows the part before P" : ""))
    }

    private func rerecord() throws -> Session {
        if isCareful, let fault = try rerun(skipping: plan.skipped).fault {
            let advice = "--shrink keeps the inputs that lead there"
            throw Failure(
                "the input at position \(fault.input.position) traps, so nothing was recorded; \(advice)", code: .no)
        }
        return try Progress.show("Recording") { _ in
            try session.rerecorded(on: app.recordedServers(for: session), plan: plan)
        }
    }

    /// Shrinks the session, or redacts it, or both.
    private func writeReport(of replay: Replay) throws {
        let recorded = app.recordedServers(for: session)
        var result = session
        // A crash is what such a file was sent for, even if today's servers diverge before they come to it.
        let seeksFault = replay.fault != nil || session.header.fatalPosition != nil || redacting != nil
        var fault = seeksFault ? try session.firstFault(on: recorded, invariants: plan.invariants) : nil
        if arguments.has(Self.shrink) {
            result = try timer.shrink { watcher in
                try fault.map { try session.shrink($0, on: recorded, watcher: watcher) }
                    ?? session.shrinkDivergence(on: recorded, inChild: true, watcher: watcher)
            }
            if fault != nil { fault = try result.firstFault(on: recorded, invariants: plan.invariants) }
        }
        if let redacting {
            result = try redacting.redact(result, on: recorded, preserving: fault).session
            if replay.divergence != nil {
                Console.warn(
                    "the divergence did not survive the redaction, since today's servers made the responses anew")
            }
            if arguments.has(Self.html) {
                try writePage(of: result, plan: plan, outcome: result.playSafely(on: servers, plan: plan))
            }
        }
        guard let path = arguments.value(Self.output) else { return }
        try result.write(to: path)
        let inputs = try result.inputs().count.counting("input")
        Console.note(arguments.has(Self.shrink) ? "Shrunk to \(inputs) in \(path)" : "Wrote \(inputs) to \(path)")
    }
}
