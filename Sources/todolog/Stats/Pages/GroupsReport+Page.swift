import EventAnalytics
import EventFormats
import EventStore

extension GroupsReport {
    /// One figure of each group, as a page shows it.
    private struct Quantity {
        let name: String
        /// Whether a period without events has 0 of it, and not none.
        let addsUp: Bool
        let value: (EventGroup) -> JSON?

        func text(of group: EventGroup) -> String { value(group).map(GroupsReport.text(ofFigure:)) ?? "" }

        /// A sum that no double holds is drawn as the largest that one does.
        func number(of group: EventGroup) -> Double? {
            value(group).flatMap { Double($0.description) }.map {
                min(max($0, -.greatestFiniteMagnitude), .greatestFiniteMagnitude)
            }
        }
    }

    var title: String {
        let top = grouping.top.map { ", the top \($0.grouped)" } ?? ""
        return heading(quantities[0].name) + top
    }

    var page: ReportPage {
        guard !groups.isEmpty else { return .empty("No events match") }
        let quantities = quantities
        guard !keys.isEmpty else {
            let figures = (quantities + details).map { ReportPage.Figure($0.name, $0.text(of: groups[0])) }
            let bars = (percentileQuantities.isEmpty ? amounts : percentileQuantities).compactMap { quantity in
                quantity.number(of: groups[0]).map {
                    BarChart.Bar(label: quantity.name, value: $0, text: quantity.text(of: groups[0]))
                }
            }
            return ReportPage(
                figures: figures, panels: bars.count > 1 ? [.init("Side by side", BarChart(bars: bars).markup)] : [])
        }
        let ordered = groups.orderedForPeople(by: keys, isSorted: ranking == nil, \.key)
        var panels = quantities.map { ReportPage.Panel(heading($0.name), chart(of: [$0], in: ordered)) }
        // Over time, the percentiles are lines of one chart.
        if isOverTime, keys.count == 1, percentileQuantities.count > 1 {
            let title = heading("percentiles of \(Wording(grouping.measure ?? "").name)")
            panels.replaceSubrange(
                0..<percentileQuantities.count, with: [.init(title, chart(of: percentileQuantities, in: ordered))])
        }
        return ReportPage(figures: latestChange, panels: panels + [.init("Table", table(of: quantities + details))])
    }

    // MARK: What is shown

    /// Those that have a chart, with what was asked for first.
    private var quantities: [Quantity] {
        let events = Quantity(name: "events", addsUp: true) { JSON($0.count) }
        let uniques = grouping.unique.map { field in
            Quantity(name: Wording(field).uniques, addsUp: true) { $0.unique.map { JSON($0) } }
        }
        let byFigure: [Grouping.Figure: Quantity?] = [.count: events, .unique: uniques, .sum: sum, .mean: mean]
        let first = grouping.showsChange ? events : grouping.sortedBy.flatMap { byFigure[$0] ?? nil }
        let all = percentileQuantities + [first, perUnique, sum, uniques, events].compactMap { $0 }
        return all.enumerated().filter { index, quantity in !all[..<index].contains { $0.name == quantity.name } }.map(
            \.1)
    }

    /// Those that only the table has.
    private var details: [Quantity] {
        guard grouping.measure != nil else { return [] }
        return (grouping.sortedBy == .mean ? [] : [mean].compactMap { $0 }) + extremes + [
            Quantity(name: "without a number", addsUp: true) { $0.measure.map { JSON($0.skipped) } }
        ]
    }

    /// What can stand beside each other on one scale.
    private var amounts: [Quantity] { grouping.measure == nil ? [] : [perUnique, mean].compactMap { $0 } + extremes }

    private var extremes: [Quantity] {
        [
            Quantity(name: "smallest", addsUp: false) { $0.measure?.min },
            Quantity(name: "largest", addsUp: false) { $0.measure?.max },
        ]
    }

    private var measured: String? { grouping.measure.map { Wording($0).name } }

    private var sum: Quantity? { measured.map { Quantity(name: "sum of \($0)", addsUp: true) { $0.measure?.sum } } }

    private var mean: Quantity? {
        measured.map { Quantity(name: "mean of \($0)", addsUp: false) { Self.shortened($0.measure?.mean) } }
    }

    private var perUnique: Quantity? {
        guard let measured, let unique = grouping.unique else { return nil }
        return Quantity(name: "\(measured) for each \(Wording(unique).name)", addsUp: false) {
            Self.shortened($0.measure?.sumPerUnique)
        }
    }

    private var percentileQuantities: [Quantity] {
        zip(grouping.percentiles, percentileNames).map { rank, name in
            Quantity(name: "p\(name) of \(measured ?? "")", addsUp: false) { $0.measure?.percentiles[rank] }
        }
    }

    private func heading(_ subject: String) -> String {
        subject.asHeading + (keys.isEmpty ? "" : " by " + Wording.names(of: keys))
    }

    /// The last whole period against the one before, and the one under way.
    private var latestChange: [ReportPage.Figure] {
        guard grouping.showsChange, keys.count == 1, let period = periods?.period else { return [] }
        var figures: [ReportPage.Figure] = []
        if let whole = groups.last(where: { !$0.isPartial }) {
            figures.append(.init("\(period) \(whole.key[0].keyText)", whole.count.grouped))
            figures.append(.init("on the one before", whole.change?.asChange ?? ""))
        }
        if let last = groups.last, last.isPartial {
            figures.append(.init("partial \(period)", last.count.grouped))
        }
        return figures
    }

    private func table(of quantities: [Quantity]) -> Markup {
        let all = shownRows
        let rows = all.prefix(TextGrid.rowsOnPage).map { key, group in
            let figures = quantities.map { quantity in group.map(quantity.text(of:)) ?? (quantity.addsUp ? "0" : "") }
            let change = grouping.showsChange ? [group?.change?.asChange ?? ""] : []
            return key.indices.map { key[$0] + ($0 == periodKey && isPartial(key[$0]) ? " (partial)" : "") } + figures
                + change
        }
        let columns = keys.map { Wording($0).name } + quantities.map(\.name) + (grouping.showsChange ? ["change"] : [])
        return TextGrid(columns: columns, textColumns: keys.count, rows: rows).markup(of: all.count)
    }

    // MARK: Charts

    /// The top groups are only some of the periods, so they are not drawn over time.
    private var isOverTime: Bool { periodKey != nil && grouping.top == nil }

    private func isPartial(_ label: String) -> Bool {
        periods.flatMap { periods in periods.period.number(of: label).map(periods.isPartial) } == true
    }

    /// - Parameter ordered: The groups, in the order of their keys.
    private func chart(of quantities: [Quantity], in ordered: [EventGroup]) -> Markup {
        guard isOverTime, let periods, let place = periodKey, let first = periods.first, let last = periods.last else {
            return bars(of: quantities[0], in: ordered)
        }
        var points: [[String]: [Plot.Point]] = [:]
        var names: [[String]] = []
        for quantity in quantities {
            for group in ordered {
                guard let value = quantity.number(of: group),
                    let slot = periods.period.number(of: group.key[place].keyText)
                else { continue }
                var name = group.key.map(\.keyText)
                name.remove(at: place)
                if quantities.count > 1 { name = [String(quantity.name.prefix { $0 != " " })] }
                if points[name] == nil { names.append(name) }
                points[name, default: []].append(Plot.Point(slot: slot, value: value, text: quantity.text(of: group)))
            }
        }
        let plot = Plot(
            title: heading(quantities[0].name), slots: first...last, label: periods.period.label(of:),
            isPartial: periods.isPartial)
        let series = names.map { Plot.Series(name: $0.joined(separator: " · "), points: points[$0] ?? []) }
        let drawing =
            names.count > 1 || keys.count > 1
            ? plot.lines(series, fillsZeros: quantities[0].addsUp) : plot.columns(points[[]] ?? [])
        return "\(markup: drawing)\(markup: periods.noteOnPartials)"
    }

    /// The greatest come first, unless the keys have an order of their own, as dates do.
    private func bars(of quantity: Quantity, in ordered: [EventGroup]) -> Markup {
        let source = ranking == nil || keys.areDates ? ordered : groups
        let values = source.map(quantity.number(of:))
        var shown = source.indices.filter { values[$0] != nil }
        let total = shown.count
        if ranking == nil || keys.areDates {
            shown = Array(shown.sorted { abs(values[$0] ?? 0) > abs(values[$1] ?? 0) }.prefix(BarChart.limit))
            if keys.areDates { shown.sort() }
        }
        let bars = shown.prefix(BarChart.limit).map { index in
            let key = source[index].key.map(\.keyText)
            return BarChart.Bar(
                label: key.joined(separator: " · "), value: values[index] ?? 0, text: quantity.text(of: source[index]),
                isPartial: periodKey.map { isPartial(key[$0]) } == true)
        }
        let note = bars.contains(where: \.isPartial) ? periods?.noteOnPartials : nil
        return "\(markup: BarChart(bars: bars, total: total).markup)\(markup: note ?? "")"
    }
}

extension PeriodRange {
    /// Explains the pale marks, if there are any.
    var noteOnPartials: Markup {
        guard [first, last].contains(where: { $0.map(isPartial) == true }) else { return "" }
        return .note("Pale and dashed: only a part of that \(period) is counted.")
    }
}
