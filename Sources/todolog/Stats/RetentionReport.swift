import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

/// `stats retention`.
struct RetentionReport: GroupReport {
    let cohorts: [Cohort]
    let actor: String
    /// The steps, where they were named.
    let start, returning: String?
    /// It ends with the last period that has any event.
    let periods: PeriodRange
    var isPartial = false

    var period: Period { periods.period }

    init(_ cohorts: [Cohort], actor: String, start: String?, returning: String?, within range: PeriodRange) {
        self.cohorts = cohorts
        self.actor = actor
        self.start = start
        self.returning = returning
        periods = range.ending(
            with: cohorts.first.flatMap { first in
                range.period.number(of: first.period).map { $0 + first.retained.count - 1 }
            })
    }

    var json: JSON {
        let rows = cohorts.map { cohort -> JSON in
            [
                "period": JSON(cohort.period), "actors": JSON(cohort.actors),
                "retained": JSON(elements: cohort.retained.map { JSON($0) }),
            ]
        }
        return ["cohorts": JSON(elements: rows)]
    }

    /// A period that a cohort has not reached is an empty cell, not a zero.
    var csv: [[CSV.Cell]] {
        let header = (["period", "actors"] + (0..<periodCount).map { "\(period) \($0)" }).map(CSV.Cell.text)
        let rows = cohorts.map { cohort in
            [CSV.Cell.text(cohort.period), CSV.Cell(cohort.actors)] + cohort.retained.map(CSV.Cell.init)
                + repeatElement(.text(""), count: periodCount - cohort.retained.count)
        }
        return [header] + rows
    }

    func show(on output: Output) throws {
        guard !cohorts.isEmpty else { return try output.line("No events with an actor.") }
        // The names take about 21 columns and each period 7.
        let shown = min(periodCount, max(2, ((output.columns ?? 120) - 21) / 7))
        try output.table(grid(of: shown, counting: "actors").table())
        guard shown < periodCount else { return }
        try output.line(
            output.style.dim("and \(periodCount - shown) more to the right; see them with --format csv or --html"))
    }

    /// A table of at most this many periods.
    func grid(of limit: Int, counting people: String) -> TextGrid {
        let shown = min(limit, periodCount)
        let found = cohorts.map { cohort in
            [cohort.period, cohort.actors.grouped]
                + (0..<shown).map { $0 < cohort.retained.count ? cohort.retained[$0].percent(of: cohort.actors) : "" }
        }
        let rows = period.filling(found, label: \.[0]) { [$0, "0"] + repeatElement("", count: shown) }
        return TextGrid(
            columns: [period.description, people] + (0..<shown).map { "+\($0)" }, textColumns: 1, rows: rows)
    }

    /// The oldest cohort has the longest row.
    var periodCount: Int { cohorts.first?.retained.count ?? 0 }
}
