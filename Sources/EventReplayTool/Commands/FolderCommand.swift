import EventFormats
import EventReplay
import EventStore
import EventStoreCommandLine

/// `replay` of several files: a line for each, and on to the next whatever became of one.
struct FolderCommand {
    let app: App
    let call: Invocation

    func run(_ paths: [String]) throws -> ExitCode {
        var failed = 0
        var unreadable = 0
        for path in paths {
            let outcome = Result { try Progress.show("Replaying \(path)") { _ in try report(on: path) } }
            switch outcome {
            case .success(let report): failed += report.hasFailed ? 1 : 0
            case .failure: unreadable += 1
            }
            try call.output.whileAnyoneReads { try print(outcome, of: path) }
        }
        if failed + unreadable > 0 {
            Console.note(
                "Of \(paths.count.counting("file")), \(failed) failed and \(unreadable) could not be replayed.")
        }
        return unreadable > 0 ? .badInput : failed > 0 ? .no : .done
    }

    private func report(on path: String) throws -> ReplayReport {
        let session = try app.session(at: path, for: call)
        let plan = Replayer.Plan().seekingFaults(app.tool.invariants(forReplayWith: call.arguments))
        let replay = try session.playSafely(on: app.allServers, plan: plan)
        try app.checkOwnership(of: replay)
        return ReplayReport(replay, of: session.header, presenter: app.tool.presenter, output: call.output)
    }

    private func print(_ outcome: Result<ReplayReport, any Error>, of path: String) throws {
        let output = call.output
        let file = [(key: "file", value: JSON.string(path))]
        switch outcome {
        case .success(let report) where call.wantsJSON:
            try output.line(json: .object(file + report.members))
        case .success(let report):
            try output.line("\(path.escapingControls): \(report.oneLine)")
        case .failure(let error) where call.wantsJSON:
            let message = JSON.string(Failure(error).message)
            try output.line(json: .object(file + [("error", message), ("diverged", .null), ("verified", false)]))
        case .failure(let error):
            try output.line("\(path): ".escapingControls + output.style.red(Failure(error).message.escapingControls))
        }
    }
}
