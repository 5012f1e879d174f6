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

            A FIELD is type, stream, id, data.a.b or metadata.a. A KEY is a FIELD, or hour, day, week or month. A STEP \
            is a type, with any tests in brackets: 'view[data.page=/pricing]'.

            A funnel counts the actors who took these steps in order of time. Retention groups actors by the period of \
            their first event, and counts how many were active in each later one. Visits are an actor's spells of \
            activity, and paths are the types of its first events. Fields lists what the events' data holds.
            """,
        options: StatsQuestion.options + [.statsFormat, .statsPage] + FilterOptions.all,
        examples: [
            Example("What there is to ask about", "todolog stats fields"),
            Example("The ten most viewed pages", "todolog stats --type view --by data.page --top 10"),
            Example("Daily active users", "todolog stats --by day --unique data.user --tz Europe/Berlin"),
            Example("How slow it gets", "todolog stats --by day --measure data.millis --percentiles 50,95"),
            Example(
                "Revenue by month, for a spreadsheet", "todolog stats --by month --measure data.total --format csv"),
            Example(
                "Who buys within a week", "todolog stats funnel signup cart purchase --window 7d --by data.country"),
            Example("Monthly cohorts as a page", "todolog stats retention --period month --html retention.html"),
            Example("What people do after a search", "todolog stats paths --from search --top 10"),
        ]
    ) { call in
        let arguments = call.arguments
        let question = try StatsQuestion(arguments)
        if arguments.value(.statsFormat) == "csv", call.wantsJSON {
            throw Failure("--format csv cannot be used with --json")
        }
        let (filter, zone) = (try FilterOptions.filter(from: arguments), try arguments.zone())
        let view = try call.store(for: .reading).view()
        var analysis = Analysis(of: view, filter: filter, zone: zone)
        analysis.alias = question.alias
        analysis.onWarning = { Console.warn($0.message + $0.hint) }
        let report = try Progress.show("Counting") { _ in try question.answer(from: analysis, of: view, app: call.app) }

        if let path = arguments.value(.statsPage) {
            try StatsPage(report: report, scope: scope(of: arguments, in: view)).write(to: path)
            if path == "-" { return .done }
            Console.note("Wrote \(path)")
        }
        if call.wantsJSON {
            try call.output.line(json: report.json)
        } else if arguments.value(.statsFormat) == "csv" {
            try report.writeCSV(to: call.output)
        } else {
            try report.show(on: call.output)
        }
        return .done
    }

    /// What a page covers, for a reader who did not see the command.
    private static func scope(of arguments: Arguments, in view: LogView) -> String {
        let given = FilterOptions.all.flatMap { option in
            arguments.values(option).map { $0.isEmpty ? option.spelling : "\(option.spelling) \($0)" }
        }
        return (["From a log of \(view.position.counting("event"))"] + given).joined(separator: " · ")
    }
}

extension Option {
    fileprivate static let statsFormat = Option("format", choices: ["table", "csv"], help: "How to print the answer")
    fileprivate static let statsPage = Option("html", "FILE", help: "Also write a page with charts")
}

extension AnalysisWarning {
    /// The library says what is wrong, and this names the way out.
    fileprivate var hint: String {
        switch kind {
        case .unreadNumbers: FilterOptions.decimalMarkHint
        case .defaultStream: "; name the user's field with --actor, or load the events with --map stream=COLUMN"
        case .stepWithoutActors: "; if they have an anonymous id, name it with --alias"
        default: ""
        }
    }
}
