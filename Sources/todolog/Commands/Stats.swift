import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let stats = Command(
        name: "stats",
        summary: "Count, group and measure events; funnels, actors, retention, visits and paths",
        operands: Operands(
            "[funnel STEP STEP... | actors | retention | visits | paths | fields]", count: 0...Int.max,
            completion: .words(StatsQuestion.names)),
        details: """
            With no options, shows the totals, events by type and by day, and how the todos stand. Their \
            completion rate leaves deleted ones out.

            A FIELD is type, stream, id, data.a.b or metadata.a. A KEY is a FIELD, or hour, day, week, month, year, weekday or tags.
            Each of these questions has a page of its own, as in 'todolog stats funnel --help':
            \(StatsQuestion.topics.map { "  \($0.name): \($0.summary)" }.joined(separator: "\n"))

            Rows are sorted by key: null, false, true, numbers, strings, arrays, objects. An event counts under each \
            of its tags. Tables and pages show an empty period as 0. --change needs one period among the keys, and \
            takes no --top or --sort. Its rows run from --since or the first event, to --until or now. With neither, \
            they end at the last event. Only you can read the page of --html until you change its permissions.
            """,
        options: StatsQuestion.options + StatsQuestion.commonOptions,
        examples: [
            Example("What there is to ask about", "todolog stats fields"),
            Example("The ten most viewed pages", "todolog stats --type view --by data.page --top 10"),
            Example("Daily active users", "todolog stats --by day --unique data.user --tz Europe/Berlin"),
            Example("How slow it gets", "todolog stats --by day --measure data.millis --percentiles 50,95"),
            Example(
                "Revenue by month, for a spreadsheet", "todolog stats --by month --measure data.total --format csv"),
            Example("Revenue for each customer", "todolog stats --measure data.total --unique data.user"),
            Example("This week against the last", "todolog stats --by week --change --since 28d"),
            Example("Who buys within a week", "todolog stats funnel signup cart purchase --window 7d"),
        ],
        topics: StatsQuestion.topics
    ) { call in
        let arguments = call.arguments
        let question = try StatsQuestion(arguments)
        if arguments.value(.statsFormat) == "csv", call.wantsJSON {
            throw Failure("--format csv cannot be used with --json")
        }
        let store = try call.store(for: .reading)
        // It starts no task, since the threads for that would take a tenth of a short question's time.
        let (answer, end) = try Progress.show("Counting") { _ in
            try store.read { (try question.answer(on: $0, app: call.app), $0.position) }
        }
        answer.doubts.forEach(Console.warn)

        let report = answer.report
        if let path = arguments.value(.statsPage) {
            let scope = [answer.pruningNote ?? "From a log of \(end.counting("event"))", question.filters]
            let remark = scope.filter { !$0.isEmpty }.joined(separator: " · ")
            try Document(title: report.title, remarks: [remark], body: report.page.whole).write(to: path)
            if path == "-" { return .done }
            Console.note("Wrote \(path)")
        }
        if call.wantsJSON {
            let begins = answer.beginning.map {
                [(key: "begins", value: ["position": JSON($0.position), "time": JSON($0.time.description)] as JSON)]
            }
            try call.output.line(json: begins.map { JSON(members: report.json.orderedMembers + $0) } ?? report.json)
        } else if arguments.value(.statsFormat) == "csv" {
            try report.writeCSV(to: call.output)
            if let note = answer.pruningNote { Console.note(note) }
        } else {
            try report.show(on: call.output)
            if let note = answer.pruningNote { try call.output.line(call.output.style.dim(note)) }
        }
        return .done
    }
}

extension Option {
    static let statsFormat = Option("format", choices: ["table", "csv"], help: "How to print the answer")
    static let statsPage = Option("html", "FILE", help: "Also write a page with charts")
}
