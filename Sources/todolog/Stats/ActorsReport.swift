import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

/// `stats actors`, and a funnel's `--dropped`.
struct ActorsReport: GroupReport {
    /// Nil for a report of nobody.
    private let list: ActorList?
    private let people: String
    /// What they all did, as it follows "who".
    private let deed: String
    /// A name for each of the list's counts.
    private let stages: [String]
    var isPartial = false

    init(_ list: ActorList, actor: String, done: [String], notDone: [String]) {
        self.list = list
        people = Wording(actor).actors
        stages = (done.map { "did \($0)" } + notDone.map { "not \($0)" }).enumerated().map {
            $0 == 0 ? $1 : "and \($1)"
        }
        let without = notDone.isEmpty ? "" : "\(done.isEmpty ? "did" : " but") not \(done.isEmpty ? "do " : "")"
        deed =
            (done.isEmpty ? "" : "did ") + done.joined(separator: " and ") + without + notDone.joined(separator: " or ")
    }

    init(_ list: ActorList?, actor: String, droppedAt step: Int, of steps: [String]) {
        self.list = list
        people = Wording(actor).actors
        stages = steps.prefix(step).map { "reached \($0)" } + ["and no further"]
        deed = "got to \(steps[step - 1])" + (step < steps.count ? " but not to \(steps[step])" : "")
    }

    private var names: [String] { list?.names ?? [] }

    var title: String { people.asHeading + (deed.isEmpty ? "" : " who \(deed)") }

    /// There may be millions of names, so they are written in place.
    var json: JSON {
        JSON(expecting: names.reduce(32) { $0 + $1.utf8.count + 3 }) { output in
            output.append(utf8: #"{"count":\#(names.count),"actors":["#)
            for (index, name) in names.enumerated() {
                if index > 0 { output.append(literal: ",") }
                name.withBytes { JSONString.write($0, to: &output) }
            }
            output.append(literal: "]}")
        }
    }

    var csv: [[CSV.Cell]] { [[.text("actor")]] + names.map { [.text($0)] } }

    /// One name a line, with no header, so that other tools can read it.
    func show(on output: Output) throws {
        for name in names { try output.line(name.escapingControls) }
        if names.isEmpty { Console.note("No actors.") }
    }

    var page: ReportPage {
        let panels = [ReportPage.Panel(title, bars), .init("Their names", nameList)]
        return ReportPage(
            figures: [.init(people, names.count.grouped)],
            panels: Array(panels.dropFirst(stages.isEmpty ? 1 : 0).dropLast(names.isEmpty ? 1 : 0)))
    }

    var size: Int { names.count }
    var chart: Markup { nameList }

    static func comparison(of groups: [(name: String, report: ActorsReport)]) -> ReportPage.Panel {
        let bars = groups.map { name, report in
            var bar = BarChart.Bar(name, count: report.size)
            bar.isPartial = report.isPartial
            return bar
        }
        return ReportPage.Panel(groups[0].report.title, BarChart(bars: bars).markup)
    }

    private var bars: Markup {
        BarChart(bars: zip(stages, (list?.narrowing ?? []) + [names.count]).map { .init($0, count: $1) }).markup
    }

    private var nameList: Markup {
        let items: [Markup] = names.prefix(TextGrid.rowsOnPage).map { "<li>\($0)</li>" }
        return """
            <div class="scroll" tabindex="0"><ul class="names">\(markup: items)</ul></div>\
            \(markup: .showing(items.count, of: names.count, people))
            """
    }
}
