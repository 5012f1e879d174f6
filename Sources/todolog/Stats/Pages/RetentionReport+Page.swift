import EventAnalytics
import EventFormats

extension RetentionReport {
    /// The most cohorts and periods that a page's grid shows.
    private static var gridSize: Int { 120 }
    /// As many headings as fit a phone: those of one digit, and longer ones.
    private static var shortHeadings: Int { 7 }
    private static var longHeadings: Int { 4 }
    private static var curveLength: Int { 1000 }

    var title: String {
        let people = Wording(actor).actors.asHeading
        let deed = [start.map { " after \($0)" }, returning.map { " for \($0)" }].compactMap { $0 }.joined()
        return "\(people) who come back\(deed), by \(period)"
    }

    var page: ReportPage {
        guard !cohorts.isEmpty else { return .empty("No \(Wording(actor).actors) match") }
        let next = curve.first { $0.slot == 1 }
        return ReportPage(
            figures: [.init("back the next \(period)", next?.text ?? ""), .init(Wording(actor).actors, size.grouped)],
            panels: [
                .init("By the \(period) of their start", chart), Self.comparison(of: [("", self)]),
                .init("Table", grid(of: Self.gridSize, counting: Wording(actor).actors).markup()),
            ])
    }

    var size: Int { cohorts.reduce(0) { $0 + $1.actors } }

    static func comparison(of groups: [(name: String, report: RetentionReport)]) -> ReportPage.Panel {
        let first = groups[0].report
        let title = "\(Wording(first.actor).actors.asHeading) who came back, by \(first.period)s since their start"
        let series = groups.sorted { $0.report.size > $1.report.size }.prefix(Plot.mostSeries).map {
            Plot.Series(name: $0.name, points: $0.report.curve)
        }
        let last = series.compactMap(\.points.last?.slot).max() ?? 0
        let plot = Plot(title: title, slots: 0...last, label: { "+\($0)" }, unit: "%")
        return ReportPage.Panel(
            title, plot.lines(series, fillsZeros: false),
            .note("Each point covers the cohorts for which that \(first.period) is over."))
    }

    /// The percentage who came back each period after their start. A partial period would pull it down, so is left out.
    private var curve: [Plot.Point] {
        (0..<min(periodCount, Self.curveLength)).compactMap { offset in
            let counted = cohorts.filter { offset < $0.retained.count && !isPartial($0, offset) }
            let actors = counted.reduce(0) { $0 + $1.actors }
            let retained = counted.reduce(0) { $0 + $1.retained[offset] }
            return retained.fraction(of: actors).map {
                Plot.Point(slot: offset, value: 100 * $0, text: retained.percent(of: actors))
            }
        }
    }

    /// Only the last period can be partial for those who started before it.
    private func isPartial(_ cohort: Cohort, _ offset: Int) -> Bool {
        offset == cohort.retained.count - 1 && periods.last.map(periods.isPartial) == true
    }

    var chart: Markup {
        let shown = Array(cohorts.prefix(Self.gridSize))
        let width = min(periodCount, Self.gridSize)
        // Where the start is a return too, everyone is back in their first period, so the shades are spread over the later ones.
        let shares = shown.flatMap { cohort in
            cohort.retained.prefix(width).dropFirst(returning == nil || returning == start ? 1 : 0).compactMap {
                $0.fraction(of: cohort.actors)
            }
        }
        let hottest = shares.max().flatMap { $0 > 0 ? $0 : nil } ?? 1
        func cell(_ cohort: Cohort, _ offset: Int) -> Markup {
            let count = cohort.retained[offset]
            let heat = min(1, (count.fraction(of: cohort.actors) ?? 0) / hottest)
            let kind = isPartial(cohort, offset) ? "partial" : heat > 0.6 ? "strong" : "weak"
            let tip = "\(count.grouped) of \(cohort.actors.grouped), \(offset.counting(period.description)) later"
            return """
                <div class="heat \(kind)" style="--heat:\(100 * heat)%" title="\(tip)">\
                <span>\(count.percent(of: cohort.actors))</span></div>
                """
        }
        let found: [(label: String, cells: Markup)] = shown.map { cohort in
            let cells = cohort.retained.indices.prefix(width).map { cell(cohort, $0) }
            return (
                cohort.period,
                #"<b class="first">\#(cohort.period)</b><div>\#(cohort.actors.grouped)</div>\#(markup: cells)"#
            )
        }
        let rows = period.filling(found, label: \.label) { ($0, #"<b class="empty">\#($0): nobody</b>"#) }.map(\.cells)
        let step = width <= Self.shortHeadings ? 1 : (width + Self.longHeadings - 1) / Self.longHeadings
        let offsets: [Markup] = (0..<width).map {
            "<b>\($0.isMultiple(of: step) && $0 + step * 3 / 4 < width ? "+\($0)" : "")</b>"
        }
        let isUnderWay = shown.contains { $0.retained.count <= width && isPartial($0, $0.retained.count - 1) }
        return """
            <div class="cohorts" style="--periods:\(width)"><b class="first">\(period.description)</b>\
            <b>\(Wording(actor).actors)</b>\(markup: offsets)\(markup: rows)</div>\
            \(markup: isUnderWay ? periods.noteOnPartials : "")\
            \(markup: .showing(shown.count, of: cohorts.count, "cohorts"))\(markup: .showing(width, of: periodCount, "\(period)s"))
            """
    }
}
