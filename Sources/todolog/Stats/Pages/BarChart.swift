import EventFormats

/// Horizontal bars, one under another.
struct BarChart {
    struct Bar {
        let label: String
        let value: Double
        /// The value, exactly.
        let text: String
        var isPartial = false
        /// A pale bar behind it goes this far.
        var outOf: Double?
        /// A line above it.
        var remark: String?
    }

    static var limit: Int { 30 }

    let bars: [Bar]
    /// The number of bars, if it holds only some of them.
    var total: Int?

    var markup: Markup {
        let shown = bars.prefix(Self.limit)
        let values = shown.map(\.value) + shown.compactMap(\.outOf) + [0]
        // Halves, so that the distance between the largest doubles is one too.
        let low = (values.min() ?? 0) / 2
        let span = (values.max() ?? 0) / 2 - low
        func draw(_ value: Double, as kind: String) -> Markup {
            guard value != 0, span > 0 else { return "" }
            let left = (min(value, 0) / 2 - low) / span * 100
            return #"<i class="\#(kind)" style="left:\#(left)%;width:\#(abs(value) / 2 / span * 100)%"></i>"#
        }
        let rows: [Markup] = shown.map { bar in
            """
            \(markup: bar.remark.map { #"<span class="detail">\#($0)</span>"# } ?? "")\
            <span class="label" title="\(bar.label)">\(bar.label)</span>\
            <span class="track">\(markup: draw(bar.outOf ?? 0, as: "lost"))\
            \(markup: draw(bar.value, as: bar.isPartial ? "partial" : "whole"))</span>\
            <span class="value">\(bar.text)</span>
            """
        }
        return
            #"<div class="bars">\#(markup: rows)</div>\#(markup: .showing(shown.count, of: total ?? bars.count, "bars"))"#
    }
}

extension BarChart.Bar {
    init(_ label: String, count: Int) { self.init(label: label, value: Double(count), text: count.grouped) }
}
