import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

/// `stats funnel`.
struct FunnelReport: GroupReport {
    let steps: [FunnelStep]
    let actor: String
    let window: Duration?
    var isPartial = false

    private static let fieldNames = [
        "type", "actors", "ofFirst", "ofPrevious", "medianSeconds", "medianSecondsFromFirst",
    ]

    var title: String { "How far \(Wording(actor).actors) get" + (window.map { ", within \($0.brief)" } ?? "") }

    var json: JSON { ["steps": JSON(elements: fields.map { JSON(members: Array(zip(Self.fieldNames, $0))) })] }

    var csv: [[CSV.Cell]] { [Self.fieldNames.map(CSV.Cell.text)] + fields.map { $0.map(CSV.Cell.init) } }

    var page: ReportPage {
        let people = Wording(actor).actors
        let finished = steps.last?.actors ?? 0
        return ReportPage(
            figures: [
                .init("went all the way", finished.percent(of: size)), .init("\(people) entered", size.grouped),
                .init("finished", finished.grouped),
            ],
            panels: [.init("\(people.asHeading) at each step", chart), .init("Table", grid(counting: people).markup())])
    }

    var size: Int { steps.first?.actors ?? 0 }

    var chart: Markup {
        let bars = zip(steps, previous).enumerated().map { index, pair in
            let (step, before) = pair
            var bar = BarChart.Bar("\(index + 1). \(step.type)", count: step.actors)
            guard before > 0 else { return bar }
            bar.outOf = Double(before)
            bar.remark =
                "↓ \(step.actors.percent(of: before)) went on, \((before - step.actors).grouped) did not"
                + (step.medianGap.map { " · median \($0.brief)" } ?? "")
            return bar
        }
        return BarChart(bars: bars).markup
    }

    static func comparison(of groups: [(name: String, report: FunnelReport)]) -> ReportPage.Panel {
        let bars = groups.map { name, report in
            let finished = report.steps.last?.actors ?? 0
            return BarChart.Bar(
                label: name, value: finished.fraction(of: report.size) ?? 0, text: finished.percent(of: report.size),
                isPartial: report.isPartial)
        }
        return ReportPage.Panel("The share who went all the way", BarChart(bars: bars).markup)
    }

    func show(on output: Output) throws { try output.table(grid(counting: "actors").table(bars: steps.map(\.actors))) }

    /// For each step, the actors at the one before. The first has none.
    private var previous: [Int] { [0] + steps.map(\.actors) }

    private var fields: [[JSON]] {
        zip(steps, previous).map { step, previous in
            [
                JSON(step.type), JSON(step.actors), JSON(step.actors.fraction(of: steps[0].actors)),
                JSON(step.actors.fraction(of: previous)), JSON(secondsOf: step.medianGap),
                JSON(secondsOf: step.medianTimeFromFirst),
            ]
        }
    }

    private func grid(counting people: String) -> TextGrid {
        let rows = zip(steps, previous).map { step, previous in
            [
                step.type, step.actors.grouped, step.actors.percent(of: steps[0].actors),
                step.actors.percent(of: previous), step.medianGap?.brief ?? "", step.medianTimeFromFirst?.brief ?? "",
            ]
        }
        return TextGrid(
            columns: ["step", people, "of first", "of previous", "median time", "from first"], textColumns: 1,
            rows: rows)
    }
}
