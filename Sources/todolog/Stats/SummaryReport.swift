import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

/// Plain `stats`.
struct SummaryReport: StatsReport {
    let counters: Counters
    let app: HostedApp.Summary
    let days: PeriodRange

    private static let shownTypes = 20
    private static let shownDays = 14

    var title: String { "Events" }

    var json: JSON {
        var summary = JSON(members: totals)
        summary["types"] = JSON(members: counters.types.map { ($0, JSON($1)) })
        summary["days"] = JSON(members: counters.days.map { ($0, JSON($1)) })
        summary[app.name] = JSON(members: app.counts)
        for (name, value) in app.outcomes { summary[name] = value }
        return summary
    }

    var csv: [[CSV.Cell]] {
        let sections: [(String, [(key: String, value: JSON)])] = [
            ("total", totals), ("type", counters.types.map { ($0, JSON($1)) }),
            ("day", counters.days.map { ($0, JSON($1)) }), (app.name, app.counts + app.outcomes),
        ]
        let rows = sections.flatMap { section, values in
            values.map { [CSV.Cell.text(section), .text($0.key), CSV.Cell($0.value)] }
        }
        return [["section", "name", "value"].map(CSV.Cell.text)] + rows
    }

    var page: ReportPage {
        let figures = [
            ["events", counters.events.grouped], ["inputs", counters.inputs.grouped],
            ["streams", counters.streams.grouped], ["types", counters.types.count.grouped],
            ["days with events", counters.days.count.grouped],
        ]
        var page = ReportPage(figures: figures.map { .init($0[0], $0[1]) })
        let points = counters.days.compactMap { day, count in
            Period.day.number(of: day).map { Plot.Point(slot: $0, value: Double(count), text: count.grouped) }
        }
        let days = days.including(points.map(\.slot))
        if !points.isEmpty, let first = days.first, let last = days.last {
            let plot = Plot(
                title: "Events by day", slots: first...last, label: Period.day.label(of:), isPartial: days.isPartial)
            page.panels = [
                .init(plot.title, plot.columns(points), days.noteOnPartials),
                .init("Events by type", BarChart(bars: counters.types.map { .init($0, count: $1) }).markup),
            ]
        }
        if !app.figures.isEmpty {
            page.panels.append(
                .init(app.name.asHeading, TextGrid(columns: ["", ""], textColumns: 1, rows: app.figures).markup()))
        }
        return page
    }

    func show(on output: Output) throws {
        if let first = counters.first, let last = counters.last {
            let inputs = counters.inputs == counters.events ? "" : " (\(counters.inputs.counting("input")))"
            let headline = "\(counters.events.counting("event"))\(inputs) in \(counters.streams.counting("stream"))"
            try output.line(output.style.bold(headline))
            try output.line("from \(first) to \(last)")
            try showTypes(on: output)
            try showDays(on: output)
        } else {
            try output.line("No events.")
        }
        guard !app.figures.isEmpty else { return }
        try output.line()
        try output.table(TextGrid(columns: [app.name, ""], textColumns: 1, rows: app.figures).table())
    }

    private func showTypes(on output: Output) throws {
        let all = counters.types
        let shown = all.prefix(Self.shownTypes)
        let rows = shown.map { [$0, $1.grouped, $1.percent(of: counters.events)] }
        try output.line()
        try output.table(
            TextGrid(columns: ["type", "events", "share"], textColumns: 1, rows: rows).table(bars: shown.map(\.count)))
        guard all.count > shown.count else { return }
        try output.line(output.style.dim("and \(all.count - shown.count) more; see them all with --by type"))
    }

    private func showDays(on output: Output) throws {
        let all = Period.day.filling(counters.days, label: \.day) { ($0, 0) }
        let shown = all.suffix(Self.shownDays)
        let grid = TextGrid(columns: ["day", "events"], textColumns: 1, rows: shown.map { [$0, $1.grouped] })
        try output.line()
        try output.table(grid.table(bars: shown.map(\.count)))
        guard all.count > shown.count else { return }
        try output.line(output.style.dim("and \(all.count - shown.count) earlier; see them all with --by day"))
    }

    private var totals: [(key: String, value: JSON)] {
        [
            ("events", JSON(counters.events)), ("inputs", JSON(counters.inputs)), ("streams", JSON(counters.streams)),
            ("first", JSON(counters.first?.description)), ("last", JSON(counters.last?.description)),
        ]
    }
}
