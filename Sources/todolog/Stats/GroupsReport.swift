import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

/// `stats --by`, `--unique` and `--measure`.
struct GroupsReport: StatsReport {
    let groups: [EventGroup]
    let grouping: Grouping
    /// The ends of the time that was asked about, where they are known.
    let times: (first: Timestamp?, last: Timestamp?)
    let zone: Zone

    private var keys: [String] { grouping.keys }
    private var ranking: Grouping.Figure? { grouping.sortedBy ?? grouping.top.map { _ in .count } }

    var title: String {
        let subjects = ["Events", grouping.unique.map { "unique \($0)" }, grouping.measure].compactMap { $0 }
        let top = grouping.top.map { ", the top \($0.grouped) by \(ranking ?? .count)" } ?? ""
        return subjects.joined(separator: ", ") + (keys.isEmpty ? "" : " by " + keys.joined(separator: " and ")) + top
    }

    /// There may be millions of rows, so they are written in place. Their members are in alphabetical order.
    var json: JSON {
        JSON(expecting: 64 * groups.count) { output in
            output.append(literal: #"{"rows":["#)
            for (index, group) in groups.enumerated() {
                output.append(literal: index == 0 ? #"{"count":"# : #",{"count":"#)
                output.append(decimal: group.count)
                output.append(literal: #","key":["#)
                for (index, value) in group.key.enumerated() { output.append(value, after: index == 0 ? "" : ",") }
                output.append(literal: "]")
                if let measure = group.measure { write(measure, to: &output) }
                if let unique = group.unique { output.append(JSON(unique), after: #","unique":"#) }
                output.append(literal: "}")
            }
            output.append(literal: "]}")
        }
    }

    var csv: [[CSV.Cell]] {
        [(keys + figureNames).map(CSV.Cell.text)] + groups.map { ($0.key + figures(of: $0)).map(CSV.Cell.init) }
    }

    var page: JSON {
        [
            "kind": "groups", "table": grid(of: shownRows).json, "keys": JSON(keys), "unique": JSON(grouping.unique),
            "measure": JSON(grouping.measure), "percentiles": JSON(percentileNames),
            "ranking": JSON(ranking?.description),
            "labels": JSON(elements: groups.map { JSON($0.key.map(\.keyText)) }), "span": JSON(span),
        ]
    }

    /// The periods at the known ends of the time that was asked about.
    private var span: [String] {
        guard let period = keys.lazy.compactMap(Period.init(named:)).first else { return [] }
        return [times.first, times.last].compactMap { $0.map { period.number(at: $0, in: zone) } }
            .flatMap { period.labels(from: $0, through: $0, in: zone) }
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
    }

    private var percentileNames: [String] {
        grouping.percentiles.map { Int(exactly: $0)?.description ?? $0.description }
    }

    private func percentiles(of measure: Measure) -> [JSON] {
        grouping.percentiles.map { measure.percentiles[$0] ?? .null }
    }

    private var figureNames: [String] {
        let measured = ["sum", "min", "max", "mean", "skipped"] + percentileNames.map { "p\($0)" }
        return ["count"] + (grouping.unique == nil ? [] : ["unique"]) + (grouping.measure == nil ? [] : measured)
    }

    private func figures(of group: EventGroup) -> [JSON] {
        var figures = [JSON(group.count)]
        if let unique = group.unique { figures.append(JSON(unique)) }
        if let found = group.measure {
            figures += [found.sum, found.min ?? .null, found.max ?? .null, JSON(found.mean), JSON(found.skipped)]
            figures += percentiles(of: found)
        }
        return figures
    }

    // MARK: For people

    /// Without a group, it stands for a period that has no events.
    private typealias ShownRow = (key: [String], group: EventGroup?)

    /// The groups, with the empty periods around and between those that differ first in their period.
    private var shownRows: [ShownRow] {
        let groups = ranking == nil ? groups.orderedForPeople(by: \.key) : groups
        let rows: [ShownRow] = groups.map { ($0.key.map(\.keyText), $0) }
        guard ranking == nil, let place = keys.firstIndex(where: { Period(named: $0) != nil }),
            let period = Period(named: keys[place])
        else { return rows }
        let blanks = Array(repeating: "", count: keys.count - place - 1)
        return rows.indices.flatMap { index -> [ShownRow] in
            let key = rows[index].key
            guard let own = period.number(of: key[place]) else { return [rows[index]] }
            func continues(_ other: Int) -> Bool {
                groups.indices.contains(other) && groups[other].key[..<place] == groups[index].key[..<place]
            }
            func empty(from first: Int?, through last: Int?) -> [ShownRow] {
                guard let first, let last else { return [] }
                return period.labels(from: first, through: last, in: zone).map { (key[..<place] + [$0] + blanks, nil) }
            }
            let start =
                continues(index - 1)
                ? period.number(of: rows[index - 1].key[place]).map { $0 + 1 }
                : times.first.map { period.number(at: $0, in: zone) }
            let end = continues(index + 1) ? nil : times.last.map { period.number(at: $0, in: zone) }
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
                + zip(names, figures(of: group)).map { Self.text(ofFigure: $0 == "mean" ? Self.shortened($1) : $1) }
        }
        return TextGrid(columns: keys + names, textColumns: keys.count, rows: cells)
    }

    /// The digits as they are, with commas between the thousands.
    private static func text(ofFigure figure: JSON) -> String {
        let text = figure.description
        guard text != "null" else { return "" }
        guard text.utf8.prefix(while: { $0 != UInt8(ascii: ".") }).count > 3 else { return text }
        let whole = text.prefix { $0 != "." }
        guard let number = Int(whole), number.magnitude >= 1000 else { return text }
        return number.grouped + text.dropFirst(whole.count)
    }

    /// Two decimals, or four below 1. Very small and very large means stay as they are.
    private static func shortened(_ mean: JSON) -> JSON {
        guard let value = mean.double, (0.001..<1e12).contains(abs(value)) else { return mean }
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
