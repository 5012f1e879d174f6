import EventStore
import EventStoreToolPlatform

/// What the process tells its caller. Scripts depend on these numbers.
package enum ExitCode: Int32 {
    case done = 0
    /// The command worked, and its answer is no.
    case no = 1
    case badInput = 2
    case conflict = 3
    case damaged = 4
    /// Disk, lock or network.
    case unavailable = 5
    /// Work was left undone because nobody read its results: what a shell reports for SIGPIPE.
    case cutShort = 141

    /// Skips the C library's exit handlers, which could tear down state under a thread that still waits for input.
    package func exit() -> Never { _exit(rawValue) }
}

/// An error as the user meets it: a message and an exit code.
package struct Failure: Error {
    package var message: String
    package var code: ExitCode

    package init(_ message: String, code: ExitCode = .badInput) {
        self.message = message
        self.code = code
    }

    package init(_ error: any Error) {
        switch error {
        case let failure as Failure: self = failure
        case let error as EventStoreError:
            let hint = error.remedy.map { " " + Self.hint(for: $0) } ?? ""
            self.init(error.message + hint, code: Self.code(for: error.kind))
        default: self.init("\(error)")
        }
    }

    /// The library says what to do, and this says how.
    private static func hint(for remedy: EventStoreError.Remedy) -> String {
        switch remedy {
        case .repair: "Run `todolog repair`."
        case .updateBackup: "To refresh the backup that it holds, add --update."
        case .forgetNames: "Or add --forget-names, if the store's writers use no conditions."
        case .since: "Use --since."
        case .force: "Add --force to prune regardless."
        case .decimalMark: "Say how they are written with --decimal-mark , or --decimal-mark ."
        case .actor: "Name the user's field with --actor, or load the events with --map stream=COLUMN."
        case .allowUnknownSteps: "If such events are yet to come, add --allow-unknown-steps."
        case .giveKey: "Use --key-file or $TODOLOG_KEY_FILE."
        case .givePassphrase: "Set $TODOLOG_PASSPHRASE, or run this in a terminal."
        case .encrypt: "To give it one, run `todolog encrypt`."
        case .convertAgain: "Run `todolog encrypt` or `todolog decrypt`."
        case .sayCascades: "Add --cascades or --no-cascades."
        case .forceFields: "If you know that it does, add --force."
        case .smallerCommits: "Use --batch."
        case .copyIntoSharedLog:
            "To move its events in: todolog read | todolog append --store NEW --cluster … --batch 1000"
        case .buildWithCluster: "Run `tools/install --cluster`."
        }
    }

    private static func code(for kind: EventStoreError.Kind) -> ExitCode {
        switch kind {
        case .conflict, .stillNeeded, .cannotFit: .conflict
        case .damaged: .damaged
        case .io, .lockTimeout, .unavailable, .outcomeUnknown: .unavailable
        default: .badInput
        }
    }
}
