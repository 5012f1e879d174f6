/// Manual pages in roff, made from the command table: one for the program, and one for each command.
package struct Manual {
    private let program: Program

    package init(for program: Program) { self.program = program }

    package var pages: [(fileName: String, text: String)] {
        [page(program.name, summary: String(program.summary.dropLast()), overview)]
            + program.commands.map { page(name(of: $0), summary: $0.summary, sections(of: $0)) }
    }

    private func name(of command: Command) -> String { "\(program.name)-\(command.name)" }

    private func page(_ name: String, summary: String, _ body: [String]) -> (fileName: String, text: String) {
        let head = [
            ".TH \(escaped(name.uppercased())) 1 \"\" \"\(program.name) \(program.version)\"",
            // Hyphenation would break the names of options.
            ".nh", ".ad l", ".SH NAME", "\(escaped(name)) \\- \(escaped(summary))",
        ]
        return (name + ".1", (head + body).joined(separator: "\n") + "\n")
    }

    private var overview: [String] {
        let groups = program.groups.flatMap { group in
            section(group.title, level: "SS", group.commands().flatMap { definition(name(of: $0) + "(1)", $0.summary) })
        }
        return section("SYNOPSIS", [escaped("\(program.name) COMMAND [OPTIONS]")]) + section("COMMANDS", groups)
            + globalOptions
    }

    private func sections(of command: Command) -> [String] {
        let topics = command.topics.flatMap { topic in
            section(
                program.usage(of: topic), level: "SS",
                prose(topic.summary + ".\n" + topic.details) + definitions(topic.options) + examples(of: topic))
        }
        let parts = [
            section("SYNOPSIS", [escaped(program.usage(of: command))]), section("DESCRIPTION", prose(command.details)),
            section("OPTIONS", definitions(command.options)), globalOptions, section("FORMS", topics),
            section("EXAMPLES", examples(of: command)), section("SEE ALSO", [".BR \(program.name) (1)"]),
        ]
        return parts.flatMap(\.self)
    }

    private var globalOptions: [String] { section("OPTIONS OF EVERY COMMAND", definitions(program.globalOptions)) }

    private func section(_ title: String, level: String = "SH", _ lines: [String]) -> [String] {
        // A heading starts a paragraph by itself.
        lines.isEmpty ? [] : [".\(level) \(escaped(title))"] + lines.drop { $0 == ".PP" }
    }

    private func definitions(_ options: [Option]) -> [String] { options.flatMap { definition($0.usage, $0.help) } }

    private func definition(_ term: String, _ meaning: String) -> [String] {
        [".TP", "\\fB\(escaped(term))\\fR", escaped(meaning)]
    }

    private func examples(of command: Command) -> [String] {
        command.examples.flatMap { [".PP", escaped($0.purpose + ":")] + verbatim("    " + $0.line) }
    }

    private func prose(_ text: String) -> [String] {
        text.split(separator: "\n").map(String.init).flatMap {
            $0.hasPrefix(" ") ? verbatim($0) : [".PP", escaped($0)]
        }
    }

    private func verbatim(_ line: String) -> [String] { [".nf", escaped(line), ".fi"] }

    /// Roff would turn some characters into typographic ones, and a shell would not take those back.
    private func escaped(_ text: String) -> String {
        let names: [Unicode.Scalar: String] = [
            "\\": "\\e", "-": "\\-", "'": "\\(aq", "\"": "\\(dq", "`": "\\(ga", "^": "\\(ha", "~": "\\(ti",
        ]
        let pieces = text.unicodeScalars.map { scalar in
            let code = String(scalar.value, radix: 16, uppercase: true)
            let padding = String(repeating: "0", count: max(0, 4 - code.count))
            return names[scalar] ?? (scalar.isASCII ? String(scalar) : "\\[u\(padding)\(code)]")
        }
        return (text.hasPrefix(".") ? "\\&" : "") + pieces.joined()
    }
}
