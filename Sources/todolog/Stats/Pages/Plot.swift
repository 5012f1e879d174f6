import EventFormats

/// Columns or lines over slots of equal width, such as weeks.
///
/// The marks are a drawing of 100 by 100 that stretches to any width. The labels are text around it, and keep their size.
struct Plot {
    struct Point {
        let slot: Int
        let value: Double
        /// The value, exactly.
        let text: String
    }

    struct Series {
        /// It is empty if there is only one.
        let name: String
        /// In the order of their slots.
        let points: [Point]
    }

    /// There are this many colours.
    static var mostSeries: Int { 7 }
    /// A narrow screen shows every other one.
    private static var mostLabels: Int { 6 }
    /// Beyond this many points a line has no dots, which would hide it.
    private static var mostDots: Int { 120 }

    let title: String
    let slots: ClosedRange<Int>
    let label: (_ slot: Int) -> String
    var isPartial: (_ slot: Int) -> Bool = { _ in false }
    /// What the figures on the axis end in.
    var unit = ""

    func columns(_ points: [Point]) -> Markup {
        let scale = Scale(covering: points)
        let width = min(80 / Double(slots.count), 12)
        let marks: [Markup] = points.map { point in
            let (zero, top) = (scale.y(0), scale.y(point.value))
            return """
                <rect class="\(isPartial(point.slot) ? "partial" : "whole")" x="\(x(point.slot) - width / 2)" \
                y="\(min(zero, top))" width="\(max(width, 0.1))" height="\(abs(zero - top))">\(markup: tip(point))</rect>
                """
        }
        return frame(marks, scale)
    }

    /// Draws the largest of the series.
    ///
    /// - Parameter fillsZeros: Whether a slot without a point means 0. Otherwise the line has a gap there.
    func lines(_ all: [Series], fillsZeros: Bool) -> Markup {
        let sizes = all.map { $0.points.reduce(0) { $0 + abs($1.value) } }
        let shown = all.indices.sorted { sizes[$0] > sizes[$1] }.prefix(Self.mostSeries).sorted().map { all[$0] }
        let scale = Scale(covering: shown.flatMap(\.points))
        let marks: [Markup] = shown.enumerated().map { index, series in
            #"<g class="series-\#(index)">\#(markup: line(series, scale, fillsZeros: fillsZeros))</g>"#
        }
        let names: [Markup] = shown.enumerated().filter { !$1.name.isEmpty }.map { index, series in
            #"<span class="series-\#(index)"><i></i>\#(series.name)</span>"#
        }
        return """
            \(markup: frame(marks, scale))<div class="legend">\(markup: names)</div>\
            \(markup: .showing(shown.count, of: all.count, "lines, the largest"))
            """
    }

    private func line(_ series: Series, _ scale: Scale, fillsZeros: Bool) -> [Markup] {
        let values = Dictionary(series.points.map { ($0.slot, $0.value) }) { first, _ in first }
        // Zeros at both ends of an empty stretch draw all of it, however long it is.
        let around = fillsZeros ? [slots.lowerBound, slots.upperBound] + values.keys.flatMap { [$0 - 1, $0 + 1] } : []
        let stops = Set(around.filter(slots.contains)).union(values.keys).sorted()
        func place(_ slot: Int) -> Markup { "\(x(slot)),\(scale.y(values[slot] ?? 0))" }

        var whole: [Markup] = []
        var partial: [Markup] = []
        for (from, to) in zip(stops, stops.dropFirst()) where fillsZeros || to == from + 1 {
            let stroke: Markup = "M\(markup: place(from))L\(markup: place(to))"
            if isPartial(from) || isPartial(to) { partial.append(stroke) } else { whole.append(stroke) }
        }
        let dotted = series.points.filter { point in
            series.points.count <= Self.mostDots || !fillsZeros && values[point.slot - 1] == nil
        }
        let dots: [Markup] = dotted.map { point in
            """
            <path class="dot \(isPartial(point.slot) ? "partial" : "whole")" d="M\(markup: place(point.slot))h0">\
            \(markup: tip(point, of: series.name))</path>
            """
        }
        return [#"<path class="line" d="\#(markup: whole)"/><path class="line partial" d="\#(markup: partial)"/>"#]
            + dots
    }

    private func x(_ slot: Int) -> Double { (Double(slot - slots.lowerBound) + 0.5) * 100 / Double(slots.count) }

    private func tip(_ point: Point, of series: String = "") -> Markup {
        let parts = [label(point.slot) + (isPartial(point.slot) ? " (partial)" : ""), series, point.text]
        return "<title>\(parts.filter { !$0.isEmpty }.joined(separator: " · "))</title>"
    }

    private func frame(_ marks: [Markup], _ scale: Scale) -> Markup {
        let rules: [Markup] = scale.rules.map { value in
            #"<span class="rule" style="top:\#(scale.y(value))%"><b>\#(value.compact + unit)</b></span>"#
        }
        let step = (slots.count + Self.mostLabels - 1) / Self.mostLabels
        let labels: [Markup] = stride(from: slots.lowerBound, through: slots.upperBound, by: step).map {
            #"<span style="--x:\#(x($0))%">\#(label($0))</span>"#
        }
        return """
            <div class="plot" role="img" aria-label="\(title)"><div class="area">\(markup: rules)\
            <svg viewBox="0 0 100 100" preserveAspectRatio="none">\(markup: marks)</svg></div>\
            <div class="axis\(labels.count > 3 ? " crowded" : "")">\(markup: labels)</div></div>
            """
    }
}

/// A vertical axis with round figures, which covers 0 and some values.
private struct Scale {
    private static var wantedRules: Double { 5 }

    private let step: Double
    /// In steps.
    private let bottom, top: Double

    init(covering points: [Plot.Point]) {
        let values = points.map(\.value) + [0]
        let low = values.min() ?? 0
        let high = values.max() ?? 0
        var rough = high / Self.wantedRules - low / Self.wantedRules
        if rough < .leastNormalMagnitude || values.allSatisfy({ $0 == $0.rounded() }) { rough = max(rough, 1) }
        var power = 1.0
        while power > rough { power /= 10 }
        while power * 10 <= rough { power *= 10 }
        step = [1, 2, 5].map { $0 * power }.first { $0 >= rough } ?? 10 * power
        bottom = (low / step).rounded(.down)
        top = max((high / step).rounded(.up), bottom + 1)
    }

    var rules: [Double] { stride(from: bottom, through: top, by: 1).map { $0 * step }.filter(\.isFinite) }

    /// From 0 at the top to 100 at the bottom.
    func y(_ value: Double) -> Double { (top - value / step) / (top - bottom) * 100 }
}
