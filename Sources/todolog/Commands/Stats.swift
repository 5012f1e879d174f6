import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let stats = Command(
        name: "stats",
        summary: "Count, group and measure events; funnels, retention, visits and paths",
        operands: Operands(
            "[funnel STEP STEP... | retention | visits | paths | fields]", count: 0...Int.max,
            completion: .words(StatsQuestion.names)),
        details: """
            With no options, shows the totals, events by type and by day, and how the todos stand.

            A FIELD is type, stream, id, data.a.b or metadata.a. A KEY is a FIELD, or hour, day, week or month.
            Each of these questions has a page of its own, as in 'todolog stats funnel --help':
            \(StatsQuestion.topics.map { "  \($0.name): \($0.summary)" }.joined(separator: "\n"))
            """,
        options: StatsQuestion.options + StatsQuestion.commonOptions,
        examples: [
            Example("What there is to ask about", "todolog stats fields"),
            Example("The ten most viewed pages", "todolog stats --type view --by data.page --top 10"),
            Example("Daily active users", "todolog stats --by day --unique data.user --tz Europe/Berlin"),
            Example("How slow it gets", "todolog stats --by day --measure data.millis --percentiles 50,95"),
            Example(
                "Revenue by month, for a spreadsheet", "todolog stats --by month --measure data.total --format csv"),
            Example("Who buys within a week", "todolog stats funnel signup cart purchase --window 7d"),
        ],
        topics: StatsQuestion.topics
    ) { call in
        let arguments = call.arguments
        let question = try StatsQuestion(arguments)
        if arguments.value(.statsFormat) == "csv", call.wantsJSON {
            throw Failure("--format csv cannot be used with --json")
        }
        _ = try FilterOptions.filter(from: arguments)
        let store = try call.store(for: .reading)
        let filter = try FilterOptions.filter(from: arguments, in: store)
        let zone = try arguments.zone()
        // It starts no task, since the threads for that would take a tenth of a short question's time.
        let (report, beginning, end) = try Progress.show("Counting") { _ in
            try store.read { view in
                var analysis = Analysis(of: view, filter: filter, zone: zone)
                analysis.alias = question.alias
                analysis.namesFirstPosition = arguments.has(FilterOptions.after)
                analysis.onWarning = { Console.warn($0.message + $0.hint) }
                let report = try question.answer(from: analysis, of: view, app: call.app)
                return (report, try analysis.beginning(), view.position)
            }
        }

        if let path = arguments.value(.statsPage) {
            try StatsPage(report: report, scope: scope(of: arguments, from: beginning, through: end)).write(to: path)
            if path == "-" { return .done }
            Console.note("Wrote \(path)")
        }
        if call.wantsJSON {
            let begins = beginning.map {
                [(key: "begins", value: ["position": JSON($0.position), "time": JSON($0.time.description)] as JSON)]
            }
            try call.output.line(json: begins.map { JSON(members: report.json.orderedMembers + $0) } ?? report.json)
        } else if arguments.value(.statsFormat) == "csv" {
            try report.writeCSV(to: call.output)
            if let beginning { Console.note(beginning.sentence) }
        } else {
            try report.show(on: call.output)
            if let beginning { try call.output.line(call.output.style.dim(beginning.sentence)) }
        }
        return .done
    }

    /// What a page covers, for a reader who did not see the command.
    private static func scope(of arguments: Arguments, from beginning: Analysis.Beginning?, through end: Int) -> String
    {
        let given = FilterOptions.all.flatMap { option in
            arguments.values(option).map { $0.isEmpty ? option.spelling : "\(option.spelling) \($0)" }
        }
        let source = beginning?.sentence ?? "From a log of \(end.counting("event"))"
        return ([source] + given).joined(separator: " · ")
    }
}

extension Option {
    static let statsFormat = Option("format", choices: ["table", "csv"], help: "How to print the answer")
    static let statsPage = Option("html", "FILE", help: "Also write a page with charts")
}

extension Analysis.Beginning {
    fileprivate var sentence: String {
        "Earlier events have been pruned. This begins at position \(position), and is whole from \(time) on."
    }
}

extension AnalysisWarning {
    /// The library says what is wrong, and this names the way out.
    fileprivate var hint: String {
        switch kind {
        case .defaultStream: "; name the user's field with --actor, or load the events with --map stream=COLUMN"
        case .stepWithoutActors: "; if they have an anonymous id, name it with --alias"
        default: ""
        }
    }
}
