import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

/// `stats --by`, `--unique` and `--measure`.
struct GroupsReport: StatsReport {
    let groups: [EventGroup]
    let grouping: Grouping
    /// The index of the first key that is a period, and the periods from the question's first to its last.
    let periodKey: Int?
    let periods: PeriodRange?

    var keys: [String] { grouping.keys }
    var ranking: Grouping.Figure? { grouping.sortedBy ?? grouping.top.map { _ in .count } }

    init(_ grouping: Grouping, of analysis: Analysis) throws {
        self.grouping = grouping
        groups = try analysis.groups(grouping)
        periodKey = grouping.keys.firstIndex { Period(named: $0) != nil }
        guard let place = periodKey, let period = Period(named: grouping.keys[place]) else {
            periods = nil
            return
        }
        let labels = Set(groups.map(\.key[place]))
        periods = try analysis.range(of: period).including(labels.compactMap { period.number(of: $0.keyText) })
    }

    /// There may be millions of rows, so they are written in place.
    var json: JSON {
        JSON(expecting: 64 * groups.count) { output in
            output.append(literal: #"{"rows":["#)
            for (index, group) in groups.enumerated() {
                output.append(literal: index == 0 ? "{" : ",{")
                if grouping.showsChange { output.append(JSON(group.change), after: #""change":"#) }
                output.append(literal: grouping.showsChange ? #","count":"# : #""count":"#)
                output.append(decimal: group.count)
                output.append(literal: #","key":["#)
                for (index, value) in group.key.enumerated() { output.append(value, after: index == 0 ? "" : ",") }
                output.append(literal: "]")
                if let measure = group.measure { write(measure, to: &output) }
                if grouping.showsChange { output.append(group.isPartial ? true : false, after: #","partial":"#) }
                if let unique = group.unique { output.append(JSON(unique), after: #","unique":"#) }
                output.append(literal: "}")
            }
            output.append(literal: "]}")
        }
    }

    var csv: [[CSV.Cell]] {
        [(keys + figureNames).map(CSV.Cell.text)] + groups.map { ($0.key + figures(of: $0)).map(CSV.Cell.init) }
    }

    func show(on output: Output) throws {
        guard !groups.isEmpty else { return try output.line("No events.") }
        let rows = shownRows
        let bars = rows.map { (ranking == .count ? nil : $0.group?.unique) ?? $0.group?.count ?? 0 }
        try output.table(grid(of: rows).table(bars: keys.isEmpty || grouping.measure != nil ? [] : bars))
    }

    private func write(_ measure: Measure, to output: inout ByteBuffer) {
        output.append(measure.max ?? .null, after: #","max":"#)
        output.append(JSON(measure.mean), after: #","mean":"#)
        output.append(measure.min ?? .null, after: #","min":"#)
        if !grouping.percentiles.isEmpty {
            output.append(
                JSON(members: Array(zip(percentileNames, percentiles(of: measure)))), after: #","percentiles":"#)
        }
        output.append(JSON(measure.skipped), after: #","skipped":"#)
        output.append(measure.sum, after: #","sum":"#)
        if grouping.unique != nil { output.append(JSON(measure.sumPerUnique), after: #","sumPerUnique":"#) }
    }

    var percentileNames: [String] {
        grouping.percentiles.map { Int(exactly: $0)?.description ?? $0.description }
    }

    private func percentiles(of measure: Measure) -> [JSON] {
        grouping.percentiles.map { measure.percentiles[$0] ?? .null }
    }

    private var figureNames: [String] {
        let measured = ["sum", "min", "max", "mean", "skipped"] + percentileNames.map { "p\($0)" }
        var names = ["count"] + (grouping.unique == nil ? [] : ["unique"])
        if grouping.measure != nil { names += measured + (grouping.unique == nil ? [] : ["sumPerUnique"]) }
        return names + (grouping.showsChange ? ["change", "partial"] : [])
    }

    private func figures(of group: EventGroup) -> [JSON] {
        var figures = [JSON(group.count)]
        if let unique = group.unique { figures.append(JSON(unique)) }
        if let found = group.measure {
            figures += [found.sum, found.min ?? .null, found.max ?? .null, JSON(found.mean), JSON(found.skipped)]
            figures += percentiles(of: found) + (group.unique == nil ? [] : [JSON(found.sumPerUnique)])
        }
        return figures + (grouping.showsChange ? [JSON(group.change), group.isPartial ? true : false] : [])
    }

    // MARK: For people

    /// Without a group, it stands for a period that has no events.
    typealias ShownRow = (key: [String], group: EventGroup?)

    /// The groups, with the empty periods around and between those that differ first in their period.
    var shownRows: [ShownRow] {
        let groups = ranking == nil ? groups.orderedForPeople(by: keys, \.key) : groups
        let rows: [ShownRow] = groups.map { ($0.key.map(\.keyText), $0) }
        guard ranking == nil, !grouping.showsChange, let place = periodKey, let periods else { return rows }
        let period = periods.period
        let blanks = Array(repeating: "", count: keys.count - place - 1)
        return rows.indices.flatMap { index -> [ShownRow] in
            let key = rows[index].key
            guard let own = period.number(of: key[place]) else { return [rows[index]] }
            func continues(_ other: Int) -> Bool {
                groups.indices.contains(other) && groups[other].key[..<place] == groups[index].key[..<place]
            }
            func empty(from first: Int?, through last: Int?) -> [ShownRow] {
                guard let first, let last else { return [] }
                return period.labels(from: first, through: last, in: periods.zone).map {
                    (key[..<place] + [$0] + blanks, nil)
                }
            }
            let start =
                continues(index - 1)
                ? period.number(of: rows[index - 1].key[place]).map { $0 + 1 }
                : periods.named.first
            let end = continues(index + 1) ? nil : periods.named.last
            return empty(from: start, through: own - 1) + [rows[index]] + empty(from: own + 1, through: end)
        }
    }

    private func grid(of rows: [ShownRow]) -> TextGrid {
        let names = figureNames
        let zeros = names.map { ["count", "unique", "sum", "skipped"].contains($0) ? "0" : "" }
        let cells = rows.map { key, group in
            guard let group else { return key + zeros }
            guard names.count > 1 else { return key + CollectionOfOne(group.count.grouped) }
            return key
                + zip(names, figures(of: group)).map { name, figure in
                    switch name {
                    case "mean", "sumPerUnique": Self.text(ofFigure: Self.shortened(figure.double))
                    case "change": group.change?.asChange ?? ""
                    case "partial": group.isPartial ? "partial" : ""
                    default: Self.text(ofFigure: figure)
                    }
                }
        }
        return TextGrid(
            columns: keys + names.map { $0 == "sumPerUnique" ? "sum per unique" : $0 == "partial" ? "" : $0 },
            textColumns: keys.count, rows: cells)
    }

    /// The digits as they are, with commas between the thousands.
    static func text(ofFigure figure: JSON) -> String {
        let text = figure.description
        guard text != "null" else { return "" }
        guard text.utf8.prefix(while: { $0 != UInt8(ascii: ".") }).count > 3 else { return text }
        let whole = text.prefix { $0 != "." }
        guard let number = Int(whole), number.magnitude >= 1000 else { return text }
        return number.grouped + text.dropFirst(whole.count)
    }

    /// Two decimals, or four below 1. Very small and very large means stay as they are.
    static func shortened(_ mean: Double?) -> JSON {
        guard let value = mean, (0.001..<1e12).contains(abs(value)) else { return JSON(mean) }
        let scale: Double = abs(value) < 1 ? 10_000 : 100
        return JSON((value * scale).rounded() / scale)
    }
}

extension ByteBuffer {
    fileprivate mutating func append(_ value: JSON, after text: StaticString) {
        append(literal: text)
        value.bytes.withUnsafeBytes { append($0) }
    }
}
