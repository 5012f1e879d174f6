import EventBus
import EventFormats
import EventReplay
import EventStore
import EventStoreCommandLine

extension Command {
    static func export(of app: App) -> Command {
        let export = app.name + " export"
        return Command(
            name: "export", summary: "Write a session file that replays on any machine",
            details: """
                The file holds the servers' starting states and then whole cascades, by default those of the whole \
                log. A named session comes with whatever other writers did to the same servers meanwhile. The \
                starting states hold all earlier data, so mind whom you give it to, or use --redact.
                """,
            options: ExportCommand.options,
            examples: [
                Example(
                    "Attach one session to a bug report", "\(export) --session launch-42 --redact -o bug.jsonl.lz4"),
                Example("Take a stretch from the middle", "\(export) --after 1200 --through 1500 -o part.jsonl"),
            ]
        ) { try ExportCommand(app: app, call: $0).run() }
    }
}

private struct ExportCommand {
    static let output = Option("output", "FILE", help: "Where to write; .lz4 compresses, and - is stdout", short: "o")
    static let session = Option("session", "NAME", help: "Only this named session")
    static let after = Option("after", "P", help: "Start after this position")
    static let through = Option("through", "P", help: "End with the cascade that holds this position")
    static let crash = Option("crash", help: "The last session that crashed, up to its fatal input")
    static let options = [output, session, after, through, crash] + Redacting.options

    private struct Export {
        var session: Session
        let contents: LogExcerpt.Contents
        var earlier = EarlierData("no starting states")
    }

    let app: App
    let call: Invocation

    func run() throws -> ExitCode {
        let arguments = call.arguments
        guard let path = arguments.value(Self.output) else { throw Failure("export needs -o FILE, or -o - for stdout") }
        try arguments.forbid(Self.session, with: Self.after, Self.through)
        try arguments.forbid(Self.crash, with: Self.session, Self.after, Self.through)
        let redacting = try Redacting(arguments, app: app)

        guard !arguments.has(Self.crash) else {
            return try write(Progress.show("Exporting") { _ in try lastCrash() }, to: path, redacting: redacting)
        }
        var isWriting = false
        func canStartAgain() -> Bool { !isWriting || FileSink.canStartAgain(at: path) }
        return try app.store(call).read(mayRepeat: canStartAgain) { view in
            let export = try Progress.show("Exporting") { _ in try fromLog(view) }
            isWriting = true
            return try write(export, to: path, redacting: redacting)
        }
    }

    private func write(_ given: Export, to path: String, redacting: Redacting?) throws -> ExitCode {
        let arguments = call.arguments
        var export = given
        var members: [(key: String, value: JSON)] = []
        if let redacting {
            let servers = app.tool.servers
            let missing = export.session.header.servers(missingFrom: servers)
            guard missing.isEmpty else {
                throw needsItsOwnApp("only its own types can tell what a redaction must keep")
            }
            let fault = arguments.has(Self.crash) ? try export.session.firstFault(on: servers) : nil
            let redaction = try redacting.redact(export.session, on: servers, preserving: fault)
            export.session = redaction.session
            members = [("kept", JSON(elements: redaction.kept.map(\.json)))]
        }
        try Progress.show("Writing") { _ in try export.session.write(to: path) }

        let events = export.session.header.events ?? 0
        // Streams are often named for users, and this line is likely to be pasted beside the file.
        let held = redacting == nil ? describe(export.contents.streams) : export.contents.inputs.counting("input")
        let contents = "\(held), and \(export.earlier.phrase)"
        Console.note(
            "Wrote \(events.counting("event")) to \(path == "-" ? "stdout" : path). "
                + "It holds \(contents)\(redacting == nil ? "" : ", redacted").")
        if call.wantsJSON, path != "-" {
            members += [
                ("file", .string(path)), ("events", .number(events)), ("inputs", .number(export.contents.inputs)),
            ]
            try call.output.line(json: JSON(members: members + export.earlier.fields.orderedMembers))
        }
        return .done
    }

    private func lastCrash() throws -> Export {
        let stream = call.arguments.value(.stream) ?? app.tool.stream
        let crashes = try CrashedSession.all(in: app.store(call))
        guard let crash = crashes.last(where: { $0.stream == stream ?? $0.stream }) else {
            throw Failure("no session of these servers has crashed")
        }
        let (session, contents) = try crash.export(servers: app.tool.servers)
        let start = try Replayer(session, on: app.tool.servers).result
        return Export(session: session, contents: contents, earlier: try app.tool.presenter.earlierData(in: start))
    }

    private func fromLog(_ view: LogView) throws -> Export {
        let excerpt = try excerpt(of: view)
        let stream = try app.stream(in: view, for: call, session: call.arguments.value(Self.session))
        var earlier: Result<EarlierData, any Error> = .success(EarlierData(""))
        let (session, contents) = try excerpt.export(
            servers: app.tool.servers, stream: stream,
            atStart: { start in earlier = Result { try app.tool.presenter.earlierData(in: Replay(start)) } })
        guard !contents.otherSenders.isEmpty else {
            return Export(session: session, contents: contents, earlier: try earlier.get())
        }
        guard contents.concernsServers else { return try foreign(excerpt, senders: contents.otherSenders, in: view) }
        let others = describe(contents.otherSenders.keys.sorted())
        Console.warn("other servers answered in \(others); to replay those cascades, export them from their own app")
        return Export(session: session, contents: contents, earlier: try earlier.get())
    }

    /// The cascades of another app. Without its servers there are no starting states, so it must be their beginning.
    private func foreign(_ excerpt: LogExcerpt, senders: [String: Set<String>], in view: LogView) throws -> Export {
        guard let (stream, names) = senders.first, senders.count == 1 else {
            throw needsItsOwnApp("they are in \(describe(senders.keys.sorted()))")
        }
        guard try view.upTo(excerpt.after).version(of: stream) == 0 else {
            throw needsItsOwnApp("only the whole stream \(stream) can be exported without their states")
        }
        var (session, contents) = try excerpt.export(servers: [], stream: stream)
        session.header.servers = names.sorted().map(RecordedServer.init(unknown:))
        Console.note(
            "These are the cascades of \(names.sorted().joined(separator: ", ")). Replay them with their own app.")
        return Export(session: session, contents: contents)
    }

    private func needsItsOwnApp(_ reason: String) -> Failure {
        Failure(
            """
            these are the cascades of another app's servers, and \(reason). Export them with that app's ReplayTool, \
            or with EventLog.session(named:stream:on:).
            """)
    }

    private func excerpt(of view: LogView) throws -> LogExcerpt {
        let start = try call.arguments.integer(Self.after) ?? 0
        let end = try call.arguments.integer(Self.through) ?? .max
        guard start <= end else { throw Failure("--through \(end) comes before --after \(start)") }
        guard let name = call.arguments.value(Self.session) else {
            return try LogExcerpt(view, after: start, through: end)
        }
        if let excerpt = try LogExcerpt(view, named: name) { return excerpt }
        let closest = Suggestion.closest(to: name, among: try SessionSummary.all(in: view).map(\.name))
        let hint = closest.map { "did you mean '\($0)'?" } ?? "'\(app.name) sessions' lists them"
        throw Failure("there is no session '\(name)'; \(hint)")
    }

    private func describe(_ streams: [String]) -> String {
        guard streams.count > 1 else { return streams.first.map { "the stream \($0)" } ?? "no stream" }
        let named = streams.prefix(8).joined(separator: ", ")
        guard streams.count > 8 else { return "the streams \(named)" }
        let floor = streams.count == LogExcerpt.Contents.streamLimit ? "at least " : ""
        return "the streams \(named) and \(floor)\((streams.count - 8).grouped) more"
    }
}

extension Redaction.Kept {
    fileprivate var json: JSON {
        [
            "field": .string(field), "reason": .string(reason.description),
            "values": JSON(elements: values.map(JSON.string)),
        ]
    }
}
