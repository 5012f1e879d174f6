import EventFormats

/// What a page shows of one answer. What was asked for comes first.
struct ReportPage {
    struct Figure {
        let label: String
        let text: String

        init(_ label: String, _ text: String) {
            self.label = label
            self.text = text.isEmpty ? "–" : text
        }
    }

    struct Panel {
        let title: String
        let content: Markup

        init(_ title: String, _ content: Markup...) {
            self.title = title
            self.content = "\(markup: content)"
        }
    }

    var figures: [Figure] = []
    var panels: [Panel] = []

    static func empty(_ reason: String) -> ReportPage { ReportPage(panels: [Panel(reason)]) }

    /// The body of a page of its own.
    var whole: Markup {
        let sections: [Markup] = panels.map { "<section><h2>\($0.title)</h2>\(markup: $0.content)</section>\n" }
        return "\(markup: figureRow)\(markup: sections)"
    }

    /// One card of a dashboard. The panels after the first are folded away.
    ///
    /// - Parameter scope: Which events it covers, or nothing for all.
    func card(titled title: String, scope: String, remarks: [String]) -> Markup {
        let parts: [Markup] = panels.map { "<h3>\($0.title)</h3>\(markup: $0.content)" }
        let summary = panels.count == 2 ? panels[1].title : "\(panels.count - 1) more views"
        let more: Markup =
            parts.count > 1 ? "<details><summary>\(summary)</summary>\(markup: Array(parts.dropFirst()))</details>" : ""
        return """
            <section><h2>\(title)</h2>\(markup: scope.isEmpty ? "" : #"<p class="scope">\#(scope)</p>"#)\
            \(markup: figureRow)\(markup: parts.first ?? "")\(markup: remarks.map(Markup.note))\(markup: more)</section>

            """
    }

    private var figureRow: Markup {
        guard !figures.isEmpty else { return "" }
        let tiles: [Markup] = figures.map { #"<div class="figure"><b>\#($0.text)</b>\#($0.label)</div>"# }
        return #"<div class="figures">\#(markup: tiles)</div>"#
    }
}

extension TextGrid {
    /// The most rows that a page shows of a table or a list.
    static var rowsOnPage: Int { 1000 }

    /// - Parameter total: The number of rows, if it holds only the first of them.
    func markup(of total: Int? = nil) -> Markup {
        func cells(_ texts: [String], as tag: Markup) -> Markup {
            let cells: [Markup] = texts.enumerated().map { index, text in
                "<\(markup: tag)\(markup: index < textColumns ? #" class="text""# : "")>\(text)</\(markup: tag)>"
            }
            return "<tr>\(markup: cells)</tr>"
        }
        let body = rows.prefix(Self.rowsOnPage).map { cells($0, as: "td") }
        return """
            <div class="scroll" tabindex="0"><table class="plain">\(markup: cells(columns, as: "th"))\(markup: body)</table></div>\
            \(markup: .showing(body.count, of: total ?? rows.count, "rows"))
            """
    }
}
