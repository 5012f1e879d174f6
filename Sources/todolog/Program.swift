/// From the words of a command line to an exit code.
enum Program {
    static let version = "0.1.0"

    static func run() -> ExitCode {
        let output = Output()
        do {
            let code = try dispatch(words(), to: output)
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

    /// `CommandLine.arguments` would replace bytes that are not UTF-8, and the damaged text would be stored.
    private static func words() throws -> [String] {
        try (1..<max(1, Int(CommandLine.argc))).map { index in
            guard let word = CommandLine.unsafeArgv[index].flatMap({ String(validatingCString: $0) }) else {
                throw Failure("the argument '\(CommandLine.arguments[index])' is not valid UTF-8")
            }
            return word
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
