import EventStoreToolPlatform

/// A command-line program: its table of commands, and the way from the words of a command line to an exit code.
package struct Program: Sendable {
    /// Its commands are made only once they are needed. Making all would be a tenth of what a short command takes.
    package struct Group: Sendable {
        let title: String
        let commands: @Sendable () -> [Command]

        package init(_ title: String, _ commands: @autoclosure @escaping @Sendable () -> [Command]) {
            self.title = title
            self.commands = commands
        }
    }

    let name: String
    package let version: String
    let summary: String
    /// The commands, as the help page lists them.
    let groups: [Group]
    /// The options that every command takes.
    let globalOptions: [Option]

    /// Other names that people try first, each with its command's.
    let aliases: [String: String]
    /// The command to run when the command line starts with something else.
    package var defaultCommand: String?

    /// Every command also takes `--json` and `--help`.
    package init(
        name: String, version: String, summary: String, groups: [Group], globalOptions: [Option] = [],
        aliases: [String: String] = [:]
    ) {
        self.aliases = aliases
        self.name = name
        self.version = version
        self.summary = summary
        self.groups = groups
        self.globalOptions = globalOptions + [.json, .help]
    }

    var commands: [Command] { groups.flatMap { $0.commands() } }

    func command(named name: String) -> Command? {
        for group in groups {
            if let command = group.commands().first(where: { $0.name == name }) { return command }
        }
        return nil
    }

    func options(of command: Command) -> [Option] { command.options + globalOptions }

    func usage(of command: Command) -> String {
        // Nothing after `--` is an option.
        var words = command.operands.usage.split(separator: " ").map(String.init)
        words.insert("[OPTIONS]", at: words.firstIndex(of: "--") ?? words.endIndex)
        return ([name, command.name] + words).joined(separator: " ")
    }

    /// Reads the words that follow a command's name, as a file may hold them.
    package func arguments(_ words: [String], of command: Command) throws -> Arguments {
        try ArgumentParser(program: self).arguments(words, of: command)
    }

    /// Sets the process up, runs its command line and exits.
    package func main() -> Never {
        process_reserve_standard_descriptors()
        process_keep_freed_memory()
        // A closed pipe and a file-size limit should fail the write, instead of killing the process.
        process_ignore_signal(SIGPIPE)
        process_ignore_signal(SIGXFSZ)
        Console.programName.withLock { $0 = name }
        run().exit()
    }

    private func run() -> ExitCode {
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
    private func words() throws -> [String] {
        try (1..<max(1, Int(CommandLine.argc))).map { index in
            guard let word = CommandLine.unsafeArgv[index].flatMap({ String(validatingCString: $0) }) else {
                throw Failure("the argument '\(CommandLine.arguments[index])' is not valid UTF-8")
            }
            return word
        }
    }

    private func dispatch(_ words: [String], to output: Output) throws -> ExitCode {
        switch try ArgumentParser(program: self).parse(words) {
        case .version:
            try output.line("\(name) \(version)")
        case .help(let command):
            try output.line(Help(program: self, style: output.style).page(for: command))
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
