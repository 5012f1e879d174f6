import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

/// `stats visits`.
struct VisitsReport: StatsReport {
    let visits: Visits
    let actor: String
    let gap: Duration

    var title: String { "Visits, each ended by a pause of over \(gap.brief)" }

    var json: JSON { JSON(members: totals) }

    var csv: [[CSV.Cell]] { [totals.map { .text($0.key) }, totals.map { CSV.Cell($0.value) }] }

    var page: ReportPage {
        guard visits.count > 0 else { return .empty("No \(Wording(actor).actors) match") }
        func chart(_ names: [String], _ counts: [Int]) -> Markup {
            BarChart(bars: zip(names, counts).map { .init($0, count: $1) }).markup
        }
        let durations = Visits.durationLimits.map(\.brief)
        let durationNames = durations.map { $0 == "0s" ? $0 : "up to \($0)" } + durations.suffix(1).map { "over \($0)" }
        let limits = Visits.eventLimits
        let eventNames =
            zip([0] + limits, limits).map { $0 + 1 == $1 ? "\($1)" : "\($0 + 1)–\($1)" }
            + limits.suffix(1).map { "over \($0)" }
        return ReportPage(
            figures: figures.map { .init($0[0] == "actors" ? Wording(actor).actors : $0[0], $0[1]) },
            panels: [
                .init("Visits by length", chart(durationNames, visits.byDuration)),
                .init("Visits by number of events", chart(eventNames, visits.byEvents)),
            ])
    }

    func show(on output: Output) throws {
        guard visits.count > 0 else { return try output.line("No events with an actor.") }
        try output.table(
            TextGrid(columns: figures.map { $0[0] }, textColumns: 0, rows: [figures.map { $0[1] }]).table())
    }

    private var totals: [(key: String, value: JSON)] {
        [
            ("visits", JSON(visits.count)), ("actors", JSON(visits.actors)),
            ("medianSeconds", JSON(secondsOf: visits.medianDuration)), ("medianEvents", JSON(visits.medianEvents)),
        ]
    }

    private var figures: [[String]] {
        [
            ["visits", visits.count.grouped], ["actors", visits.actors.grouped],
            ["median time", visits.medianDuration?.brief ?? "–"],
            ["median events", visits.medianEvents.map { JSON($0).description } ?? "–"],
        ]
    }
}
