/// From the words of a command line to an exit code.
enum Program {
    static let version = "0.1.0"

    static func run(_ words: [String]) -> ExitCode {
        let output = Output()
        do {
            let code = try dispatch(words, to: output)
            try output.flush()
            return code
        } catch is ClosedPipe {
            return .done
        } catch {
            // Results from before the failure are still good, and the failure matters more than a second one here.
            try? output.flush()
            let failure = Failure(error)
            Console.error(failure.message)
            return failure.code
        }
    }

    private static func dispatch(_ words: [String], to output: Output) throws -> ExitCode {
        switch try ArgumentParser(commands: Command.all).parse(words) {
        case .version:
            try output.line("todolog \(version)")
        case .help(let command):
            try output.line(Help(style: output.style).page(for: command))
        case .run(let command, let arguments):
            let call = Invocation(arguments: arguments, output: output)
            defer { call.closeStore() }
            let code = try command.run(call)
            // Closing may index or repack for a while, and the answer need not wait for that.
            try output.flush()
            return code
        }
        return .done
    }
}
