import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

/// A report that `--by` can give for each key.
protocol GroupReport: StatsReport {
    /// Whether its key is a period of which the question covers only a part.
    var isPartial: Bool { get set }
    /// The number of its actors.
    var size: Int { get }
    /// What a page shows of one group.
    var chart: Markup { get }

    /// One chart of some groups. There is at least one.
    static func comparison(of groups: [(name: String, report: Self)]) -> ReportPage.Panel
}

/// A funnel, its dropouts or a retention with `--by`: one report for each key.
struct BreakdownReport<Report: GroupReport>: StatsReport {
    /// The most groups that have a chart of their own.
    private static var chartedGroups: Int { 12 }

    private let keys: [String]
    private let groups: [(key: [JSON], report: Report)]
    /// A report of nobody, for what all groups have in common.
    private let blank: Report
    /// Set if the first key is a period.
    private let periods: PeriodRange?

    init<Answer>(
        _ found: [Breakdown<Answer>], by keys: [String], of analysis: Analysis, _ report: (Answer?) -> Report
    ) throws {
        let period = Period(named: keys[0])
        let numbers = found.map { period?.number(of: $0.key[0].keyText) }
        let periods = try period.map { try analysis.range(of: $0).including(numbers.compactMap { $0 }) }
        self.keys = keys
        self.periods = periods
        groups = zip(found, numbers).map { group, number in
            var own = report(group.answer)
            own.isPartial = number.flatMap { periods?.isPartial($0) } == true
            return (group.key, own)
        }
        blank = report(nil)
    }

    var title: String { "\(blank.title), for each \(Wording.names(of: keys))" }

    var json: JSON {
        let rows = groups.map { key, report in
            var row = report.json
            row["key"] = JSON(elements: key)
            return row
        }
        return ["groups": JSON(elements: rows)]
    }

    /// The groups' rows under the widest of their headers.
    var csv: [[CSV.Cell]] {
        let tables = groups.map(\.report.csv)
        let header = (tables + [blank.csv]).map { $0[0] }.max { $0.count < $1.count } ?? []
        let rows = zip(groups, tables).flatMap { group, table in
            table.dropFirst().map {
                group.key.map(CSV.Cell.init) + $0 + repeatElement(.text(""), count: header.count - $0.count)
            }
        }
        return [keys.map(CSV.Cell.text) + header] + rows
    }

    /// The groups are compared first, and then shown one by one.
    var page: ReportPage {
        guard !groups.isEmpty else { return .empty("Nobody matches") }
        let all = groups.orderedForPeople(by: keys, \.key).map { (name: Self.name(of: $0.key), report: $0.report) }
        /// The largest, or of dates the latest in their order.
        func chosen(_ count: Int) -> [(name: String, report: Report)] {
            Array(keys.areDates ? all.suffix(count) : all.sorted { $0.report.size > $1.report.size }.prefix(count))
        }
        let compared = chosen(BarChart.limit)
        let comparison = Report.comparison(of: compared)
        let first = ReportPage.Panel(
            "\(comparison.title), for each \(Wording.names(of: keys))", comparison.content,
            compared.contains(where: \.report.isPartial) ? periods?.noteOnPartials ?? "" : "",
            .showing(compared.count, of: all.count, keys.areDates ? "groups, the latest" : "groups, the largest"))
        let each = chosen(Self.chartedGroups).map { name, report in
            ReportPage.Panel("\(name)\(report.isPartial ? " (partial)" : "") · \(report.size.grouped)", report.chart)
        }
        return ReportPage(panels: [first] + each)
    }

    func show(on output: Output) throws {
        guard !groups.isEmpty else { return try output.line("No events with an actor.") }
        for (index, group) in groups.orderedForPeople(by: keys, \.key).enumerated() {
            if index > 0 { try output.line() }
            let heading = "\(keys.joined(separator: " · ")): \(Self.name(of: group.key))"
            try output.line(output.style.bold(heading.escapingControls))
            try group.report.show(on: output)
        }
    }

    private static func name(of key: [JSON]) -> String { key.map(\.keyText).joined(separator: " · ") }
}
