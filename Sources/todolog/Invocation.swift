import EventFormats
import EventStore

/// One run of one command: its arguments, its output and its store.
final class Invocation {
    let arguments: Arguments
    let output: Output

    init(arguments: Arguments, output: Output) {
        self.arguments = arguments
        self.output = output
    }

    /// Whether results are for programs, one JSON value a line.
    var wantsJSON: Bool { arguments.has(.json) }

    func closeStore() {}
}
