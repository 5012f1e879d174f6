import EventAnalytics
import EventFormats

/// Paths as a tree from left to right. Each step is a box as tall as the share of the actors who took it.
struct PathChart {
    private static var mostColumns: Int { 6 }
    /// In pixels: the whole chart, the smallest box that is drawn, and the smallest that has room for text.
    private static var height: Double { 400 }
    private static var leastBox: Double { 2 }
    private static var leastText: Double { 18 }

    private let paths: [EventPath]
    private let columns: Int
    /// The first types have colours of their own, and the rest share the last.
    private let coloured: [String]
    private let pixelsPerActor: Double

    /// - Parameter paths: At least one, the commonest first.
    init(_ paths: [EventPath]) {
        self.paths = paths
        columns = min(Self.mostColumns, paths.map(\.types.count).max() ?? 1)
        coloured = paths.lazy.flatMap(\.types).reduce(into: []) { seen, type in
            if seen.count < Plot.mostSeries - 1, !seen.contains(type) { seen.append(type) }
        }
        pixelsPerActor = Self.height / Double(paths.reduce(0) { $0 + $1.actors })
    }

    var markup: Markup { #"<div class="paths">\#(markup: branches(of: paths, at: 0))</div>"# }

    private func branches(of paths: [EventPath], at depth: Int) -> Markup {
        guard depth < columns else { return "" }
        let steps = Dictionary(grouping: paths.filter { depth < $0.types.count }) { $0.types[depth] }
            .map { (type: $0.key, paths: $0.value, actors: $0.value.reduce(0) { $0 + $1.actors }) }
            .filter { Double($0.actors) * pixelsPerActor >= Self.leastBox }
            .sorted { ($1.actors, $0.type) < ($0.actors, $1.type) }
        let boxes: [Markup] = steps.map { step in
            let height = Double(step.actors) * pixelsPerActor
            let tip = "\(step.paths[0].types[...depth].joined(separator: " → ")) · \(step.actors.grouped)"
            let text: Markup = height >= Self.leastText ? "<b>\(step.type)</b> \(step.actors.grouped)" : ""
            return """
                <div class="branch" style="height:\(height)px">\
                <div class="step series-\(coloured.firstIndex(of: step.type) ?? Plot.mostSeries - 1)" title="\(tip)">\(markup: text)</div>\
                \(markup: branches(of: step.paths, at: depth + 1))</div>
                """
        }
        return #"<div class="branches" style="flex:\#(columns - depth)">\#(markup: boxes)</div>"#
    }
}
