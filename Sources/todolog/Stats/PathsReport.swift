import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

/// `stats paths`.
struct PathsReport: StatsReport {
    let title: String
    private let people: String
    private let paths: [EventPath]
    /// Those of the paths that are not shown too.
    private let actors: Int

    init(_ all: [EventPath], top: Int?, actor: String, start: String?) {
        people = Wording(actor).actors
        title = "What \(people) do" + (start.map { " from \($0) on" } ?? " first")
        paths = Array(all.prefix(top ?? .max))
        actors = all.reduce(0) { $0 + $1.actors }
    }

    var json: JSON { ["paths": JSON(elements: paths.map { ["types": JSON($0.types), "actors": JSON($0.actors)] })] }

    /// A column for each step, which is empty once the path has ended.
    var csv: [[CSV.Cell]] {
        let steps = paths.map(\.types.count).max() ?? 1
        let rows = paths.map { path in
            (path.types + repeatElement("", count: steps - path.types.count)).map(CSV.Cell.text) + [
                CSV.Cell(path.actors)
            ]
        }
        return [((1...steps).map { "step \($0)" } + ["actors"]).map(CSV.Cell.text)] + rows
    }

    var page: ReportPage {
        guard let commonest = paths.first else { return .empty("No paths") }
        let note = Markup.note("A box's height is its number of \(people). The smallest are left out.")
        return ReportPage(
            figures: [
                .init(people, actors.grouped), .init("on the commonest path", commonest.actors.percent(of: actors)),
            ],
            panels: [
                .init("Step by step", PathChart(paths).markup, note), .init("Table", grid(counting: people).markup()),
            ])
    }

    func show(on output: Output) throws {
        guard !paths.isEmpty else { return try output.line("No paths.") }
        try output.table(grid(counting: "actors").table(bars: paths.map(\.actors)))
    }

    private func grid(counting people: String) -> TextGrid {
        let rows = paths.map { [$0.types.joined(separator: " → "), $0.actors.grouped, $0.actors.percent(of: actors)] }
        return TextGrid(columns: ["path", people, "share"], textColumns: 1, rows: rows)
    }
}
