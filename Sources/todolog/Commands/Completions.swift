import EventStoreCommandLine

extension Command {
    static let completions = Command(
        name: "completions",
        summary: "Print a completion script for bash, zsh or fish",
        operands: Operands("bash|zsh|fish", completion: .words(["bash", "zsh", "fish"])),
        examples: [
            Example("In ~/.bashrc", "source <(todolog completions bash)"),
            Example("In ~/.zshrc, after compinit", "source <(todolog completions zsh)"),
            Example("In ~/.config/fish/config.fish", "todolog completions fish | source"),
        ]
    ) { call in
        let script = CompletionScript(for: .todolog)
        switch call.arguments.operands[0] {
        case "bash": try call.output.line(script.bash)
        case "zsh": try call.output.line(script.zsh)
        case "fish": try call.output.line(script.fish)
        case let shell: throw Failure("there are completions for bash, zsh and fish, not for '\(shell)'")
        }
        return .done
    }
}
