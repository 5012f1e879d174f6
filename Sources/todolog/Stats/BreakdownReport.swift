import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

/// A funnel or a retention with `--by`: one report for each key.
struct BreakdownReport: StatsReport {
    private let keys: [String]
    private let groups: [(key: [JSON], report: any StatsReport)]
    /// A report of nobody, for what all groups have in common.
    private let blank: any StatsReport

    init<Row>(_ found: [Breakdown<[Row]>], by keys: [String], _ report: ([Row]) -> some StatsReport) {
        self.keys = keys
        groups = found.map { ($0.key, report($0.answer)) }
        blank = report([])
    }

    var title: String { "\(blank.title), for each \(keys.joined(separator: " and "))" }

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

    var page: JSON {
        let parts = groups.orderedForPeople(by: \.key).map { key, report -> JSON in
            ["name": JSON(Self.name(of: key)), "page": report.page]
        }
        return ["kind": "breakdown", "of": blank.page["kind"] ?? .null, "parts": JSON(elements: parts)]
    }

    func show(on output: Output) throws {
        guard !groups.isEmpty else { return try output.line("No events with an actor.") }
        for (index, group) in groups.orderedForPeople(by: \.key).enumerated() {
            if index > 0 { try output.line() }
            let heading = "\(keys.joined(separator: " · ")): \(Self.name(of: group.key))"
            try output.line(output.style.bold(heading.escapingControls))
            try group.report.show(on: output)
        }
    }

    private static func name(of key: [JSON]) -> String { key.map(\.keyText).joined(separator: " · ") }
}
