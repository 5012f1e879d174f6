import EventFormats
import EventReplay
import EventStore
import EventStoreCommandLine

/// Prints what came of a replay.
struct ReplayReport {
    private let replay: Replay
    private let header: SessionHeader
    private let presenter: any StatePresenter
    private let output: Output
    private let style: Style

    init(_ replay: Replay, of header: SessionHeader, presenter: any StatePresenter, output: Output) {
        self.replay = replay
        self.header = header
        self.presenter = presenter
        self.output = output
        style = output.style
    }

    var hasFailed: Bool { replay.divergence != nil || replay.fault != nil }

    /// The result for programs. Scripts depend on these keys.
    var members: [(key: String, value: JSON)] {
        get throws {
            let older = replay.olderServers.map { server -> JSON in
                [
                    "name": .string(server.name), "recordedVersion": .number(server.recordedVersion),
                    "version": .number(server.version), "start": .string(server.start.description),
                ]
            }
            let counts: [(key: String, value: JSON)] = [
                ("events", .number(replay.events)), ("inputs", .number(replay.inputs)),
                ("compared", .number(replay.compared)), ("unchecked", .number(replay.unchecked)),
                ("diverged", replay.divergence?.json ?? .null),
            ]
            let rest: [(key: String, value: JSON)] = [
                ("fault", replay.fault.map { .object($0.members) } ?? .null), ("verified", JSON(replay.isVerified)),
                ("olderServers", JSON(elements: older)),
            ]
            return try counts + presenter.fields(showing: replay).orderedMembers + rest
        }
    }

    /// The result for a list of files.
    var oneLine: String {
        if let fault = replay.fault { return style.red(fault.description.escapingControls) }
        guard let divergence = replay.divergence else {
            return ([comparison] + survival + replay.olderServers.map(\.description)).joined(separator: " ")
        }
        let values =
            "\(Divergence.show(divergence.recorded).shortened(to: 60)) → \(Divergence.show(divergence.replayed).shortened(to: 60))"
        return style.red("Diverged at position \(divergence.position): ")
            + "\(divergence.summary): \(values)".escapingControls
    }

    /// What the replay led to. After a failure, that would only distract from it.
    func printState() throws {
        if !hasFailed { try print(paragraph: presenter.lines(showing: replay)) }
    }

    /// How the states differ from those of a replay with every input.
    func printChanges(since whole: Replay, skipped: Set<Int>) throws {
        if let fault = whole.fault {
            return try print(paragraph: ["With every input: \(fault)".escapingControls])
        }
        guard replay.fault == nil else { return }
        let places = skipped.sorted().map(String.init).joined(separator: ", ")
        let subject = "\(skipped.count == 1 ? "the input" : "the inputs") at \(places)"
        try print(paragraph: presenter.lines(comparing: whole, with: replay, without: subject))
    }

    func printVerdict() throws {
        try print(paragraph: replay.olderServers.map(\.description.escapingControls))
        if let divergence = replay.divergence { try print(divergence) }
        if let fault = replay.fault { try print(fault) }
        let played = "Replayed \(replay.inputs.counting("input")), \(replay.events.counting("event")) in all."
        try output.line(hasFailed ? played : ([played, comparison] + survival).joined(separator: " "))
    }

    private var comparison: String {
        let finalState = replay.comparedFinalState ? " and the final state" : ""
        let compared = "Compared \(replay.compared.counting("response"))\(finalState)"
        if replay.isVerified { return "\(compared): " + style.green("no divergence") + "." }
        if replay.compared == 0 { return style.yellow("No response was compared") + "." }
        if replay.unchecked == replay.fatalResponses { return "\(compared): no divergence." }
        return "\(compared): no divergence, but " + style.yellow(uncheckedText) + "."
    }

    private var survival: [String] {
        guard replay.survivedFatalInput, let position = header.fatalPosition else { return [] }
        return ["The input that crashed at position \(position) now runs. It has no recorded answer to compare."]
    }

    private func print(paragraph lines: [String]) throws {
        for line in lines.isEmpty ? [] : lines + [""] { try output.line(line) }
    }

    private func print(_ fault: SessionFault) throws {
        let input = fault.input
        let what = fault.kind == .trap ? "Trapped" : fault.kind == .runaway ? "Ran away" : "Broke an invariant"
        try print(paragraph: [style.red("\(what) at position \(input.position): ") + fault.message.escapingControls])
        try print(paragraph: ["  input     " + "\(input.type) \(Divergence.show(input.data))".escapingControls])
    }

    private var uncheckedText: String {
        let others = replay.otherSenders.sorted().joined(separator: ", ").escapingControls
        let cause = others.isEmpty ? "after erased or lost events" : "this program lacks \(others)"
        return "\((replay.unchecked - replay.fatalResponses).grouped) went unchecked (\(cause))"
    }

    private func print(_ divergence: Divergence) throws {
        try output.line(
            style.red("Diverged at position \(divergence.position): ") + divergence.summary.escapingControls)
        try output.line()
        func event(at position: Int?) -> String? {
            replay.lastCascade.first { $0.position == position }.map {
                "\($0.type.escapingControls) at \($0.position) "
                    + style.dim(Divergence.show($0.data).escapingControls.truncated(toWidth: 70))
            }
        }
        if let input = event(at: divergence.inputPosition) { try output.line("  input     " + input) }
        if divergence.causePosition != divergence.inputPosition, let cause = event(at: divergence.causePosition) {
            try output.line("  cause     " + cause)
        }
        try output.line(style.red("- recorded  " + Divergence.show(divergence.recorded).escapingControls))
        try output.line(style.green("+ replayed  " + Divergence.show(divergence.replayed).escapingControls))
        try output.line()
    }
}
