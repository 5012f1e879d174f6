import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

/// `stats fields`.
struct FieldsReport: StatsReport {
    let fields: [FieldSummary]

    var title: String { "Fields" }

    var json: JSON {
        let rows = fields.map { field -> JSON in
            [
                "field": JSON(field.field), "count": JSON(field.count), "kinds": JSON(field.kinds),
                "examples": JSON(elements: field.examples),
            ]
        }
        return ["fields": JSON(elements: rows)]
    }

    var csv: [[CSV.Cell]] {
        let rows = fields.map { field -> [CSV.Cell] in
            [
                .text(field.field), CSV.Cell(field.count), .text(field.kinds.joined(separator: " ")),
                CSV.Cell(JSON(elements: field.examples)),
            ]
        }
        return [["field", "count", "kinds", "examples"].map(CSV.Cell.text)] + rows
    }

    var page: ReportPage {
        guard !fields.isEmpty else { return .empty("No events with data or metadata match") }
        let bars = fields.sorted { $0.count > $1.count }.map { BarChart.Bar($0.field, count: $0.count) }
        return ReportPage(panels: [
            .init("Fields", grid.markup()), .init("Events that have each field", BarChart(bars: bars).markup),
        ])
    }

    func show(on output: Output) throws {
        guard !fields.isEmpty else { return try output.line("No events with data or metadata.") }
        try output.table(grid.table())
    }

    private var grid: TextGrid {
        let rows = fields.map { field in
            let examples = field.examples.map(\.description).joined(separator: ", ").shortened(to: 60)
            return [field.field, field.kinds.joined(separator: ", "), examples, field.count.grouped]
        }
        return TextGrid(columns: ["field", "kinds", "examples", "events"], textColumns: 3, rows: rows)
    }
}
