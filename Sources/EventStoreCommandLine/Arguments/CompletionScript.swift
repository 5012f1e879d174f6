/// Shell completions, made from the command table.
package struct CompletionScript {
    private let program: Program

    package init(for program: Program) { self.program = program }

    private var commands: [Command] { program.commands }
    private var name: String { program.name }

    package var bash: String {
        let globalsWithValues = program.globalOptions.filter { $0.placeholder != nil }.map(\.spelling).joined(
            separator: "|")
        let beforeCommand = bashCase(
            label: "''", options: program.globalOptions, operands: .words(commands.map(\.name)))
        let cases = commands.map {
            bashCase(label: $0.name, options: program.options(of: $0), operands: $0.operands.completion)
        }
        return """
            _\(name)_offer() {
                case $1 in -f | -d) compopt -o filenames 2>/dev/null ;; esac
                local word
                while IFS= read -r word; do COMPREPLY+=("$word"); done < <(compgen "$@" -- "$current")
            }

            _\(name)() {
                local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} command='' i
                # Bash splits --name=value into three words.
                if [[ $current == = ]]; then current=''; elif [[ $previous == = ]]; then
                    previous=${COMP_WORDS[COMP_CWORD-2]}
                fi
                for ((i = 1; i < COMP_CWORD; i++)); do
                    case ${COMP_WORDS[i]} in
                    \(globalsWithValues)) if [[ ${COMP_WORDS[i+1]} == = ]]; then ((i += 2)); else ((i += 1)); fi ;;
                    -*) ;;
                    *) command=${COMP_WORDS[i]}; break ;;
                    esac
                done
                COMPREPLY=()
                case $command in
            \(([beforeCommand] + cases).joined(separator: "\n"))
                esac
            }

            complete -F _\(name) \(name)
            """
    }

    package var zsh: String {
        let names = commands.map { quoted("\($0.name):\($0.summary)") }
        let cases = commands.map { command in
            let specs = program.options(of: command).flatMap(zshSpecs) + zshSpecs(command.operands)
            return "        \(command.name)) _arguments -S \\\n            "
                + specs.joined(separator: " \\\n            ") + " ;;"
        }
        return """
            #compdef \(name)

            _\(name)() {
                local curcontext=$curcontext state state_descr line
                local -A opt_args
                local -a names=(
                    \(names.joined(separator: "\n        "))
                )
                _arguments -C \(program.globalOptions.flatMap(zshSpecs).joined(separator: " ")) \\
                    '1:command:->command' '*::argument:->argument' && return
                case $state in
                command) _describe command names ;;
                argument)
                    case $words[1] in
            \(cases.joined(separator: "\n"))
                    esac ;;
                esac
            }

            if [[ $funcstack[1] == _\(name) ]]; then _\(name) "$@"; else compdef _\(name) \(name); fi
            """
    }

    package var fish: String {
        let globals = program.globalOptions.map(fishSpec)
        let specs = commands.flatMap { command in
            let own = command.options.map(fishSpec) + [fishAction(command.operands.completion)]
            return ["-n '_\(name)_has' -a \(command.name) -d \(fishQuoted(command.summary))"]
                + own.map { "-n '_\(name)_has \(command.name)' \($0)" }
        }
        let globalsWithValues = program.globalOptions.filter { $0.placeholder != nil }.map { $0.name + "=" }
        return """
            # Whether the command that has been typed is the argument. With no argument, whether there is none.
            function _\(name)_has --argument-names wanted
                set -l words (commandline -opc)
                argparse --ignore-unknown \(globalsWithValues.joined(separator: " ")) -- $words[2..] 2>/dev/null; or return
                set -l typed (string match --invert -- '-*' $argv)
                test "$typed[1]" = "$wanted"
            end

            \((["-f"] + globals + specs).map { "complete -c \(name) \($0)" }.joined(separator: "\n"))
            """
    }

    private func fishSpec(_ option: Option) -> String {
        let short = option.short.map { " -s \($0)" } ?? ""
        let value = option.placeholder == nil ? "" : " -r " + fishAction(option.completion)
        return "-l \(option.name)\(short)\(value) -d \(fishQuoted(option.help))"
    }

    private func fishAction(_ completion: Completion) -> String {
        switch completion {
        case .nothing: "-f"
        case .files: "-F"
        case .folders: "-f -a '(__fish_complete_directories)'"
        case .words(let words): "-f -a " + fishQuoted(words.joined(separator: " "))
        }
    }

    private func fishQuoted(_ text: String) -> String {
        "'" + text.map { "'\\".contains($0) ? "\\\($0)" : "\($0)" }.joined() + "'"
    }

    private func bashCase(label: String, options: [Option], operands: Completion) -> String {
        let values = options.filter { $0.placeholder != nil }.map {
            "        \(spellings(of: $0).joined(separator: "|"))) \(bashAction($0.completion)) ;;"
        }
        let offerOptions = bashAction(.words(options.map(\.spelling)))
        return """
                \(label))
                    case $previous in
            \(values.joined(separator: "\n"))
                    *) if [[ $current == -* ]]; then \(offerOptions); else \(bashAction(operands)); fi ;;
                    esac ;;
            """
    }

    private func bashAction(_ completion: Completion) -> String {
        switch completion {
        case .nothing: ":"
        case .files: "_\(name)_offer -f"
        case .folders: "_\(name)_offer -d"
        case .words(let words): "_\(name)_offer -W " + quoted(words.joined(separator: " "))
        }
    }

    private func zshSpecs(_ option: Option) -> [String] {
        let value = option.placeholder == nil ? "" : ":\(option.name):\(zshAction(option.completion))"
        let help = option.help.map { "[]\\".contains($0) ? "\\\($0)" : "\($0)" }.joined()
        return spellings(of: option).map { spelling in
            let takesEquals = option.placeholder != nil && spelling.hasPrefix("--")
            return quoted("\(option.repeats ? "*" : "")\(spelling)\(takesEquals ? "=" : "")[\(help)]\(value)")
        }
    }

    private func zshSpecs(_ operands: Command.Operands) -> [String] {
        operands.count.upperBound == 0 ? [] : [quoted("*:operand:\(zshAction(operands.completion))")]
    }

    private func zshAction(_ completion: Completion) -> String {
        switch completion {
        case .nothing: " "
        case .files: "_files"
        case .folders: "_files -/"
        case .words(let words): "(\(words.joined(separator: " ")))"
        }
    }

    private func spellings(of option: Option) -> [String] {
        [option.spelling] + (option.short.map { ["-\($0)"] } ?? [])
    }

    private func quoted(_ text: String) -> String {
        "'" + text.split(separator: "'", omittingEmptySubsequences: false).joined(separator: #"'\''"#) + "'"
    }
}
