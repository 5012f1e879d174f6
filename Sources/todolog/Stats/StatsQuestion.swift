import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

/// What the arguments of `stats` ask.
struct StatsQuestion {
    private enum Kind {
        case summary
        case groups(Grouping)
        case funnel(steps: [String], window: Duration?)
        case retention(Period)
        case visits(gap: Duration)
        case paths(from: String?, steps: Int, top: Int?)
        case fields
    }

    static let names = topics.map { String($0.name.dropFirst("stats ".count)) }
    static let options: [Option] = [
        .by, .unique, .measure, .percentiles, .top, .sort, .actor, .alias, .window, .period, .gap, .from, .steps,
    ]

    let alias: String?
    private let kind: Kind
    private let keys: [String]
    private let actor: String

    init(_ arguments: Arguments) throws {
        let name = arguments.operands.first
        let operands = Array(arguments.operands.dropFirst())
        func checkOptions() throws {
            let allowed =
                Self.topics.first { $0.name == "stats \(name ?? "")" }?.options ?? [
                    .by, .unique, .measure, .percentiles, .top, .sort,
                ]
            for option in Self.options
            where arguments.has(option) && !allowed.contains(where: { $0.name == option.name }) {
                let question = name.map { "stats \($0)" } ?? "stats without funnel, retention, visits or paths"
                throw Failure(
                    "\(option.spelling) does not apply to \(question); see 'todolog stats \(name.map { $0 + " " } ?? "")--help'"
                )
            }
            guard let name, name != "funnel", !operands.isEmpty else { return }
            throw Failure(
                "stats \(name) takes no operands; to choose events, use \(name == "paths" ? "--from" : "--type")")
        }
        if name.map(Self.names.contains) ?? true { try checkOptions() }
        keys = arguments.list(.by)
        actor = arguments.value(.actor) ?? "stream"
        alias = arguments.value(.alias)
        // Every event has a stream, so an alias would never be looked at.
        try arguments.require(.actor, for: .alias)

        switch name {
        case nil:
            kind = Self.options.contains(where: arguments.has) ? .groups(try Self.grouping(arguments)) : .summary
        case "funnel":
            guard operands.count >= 2 else {
                throw Failure("a funnel needs two or more steps: stats funnel TYPE TYPE...")
            }
            kind = .funnel(steps: operands, window: try arguments.value(.window, as: Duration.init(parsing:)))
        case "retention":
            kind = .retention(arguments.value(.period).flatMap(Period.init(named:)) ?? .week)
        case "visits":
            kind = .visits(gap: try arguments.value(.gap, as: Duration.init(parsing:)) ?? .seconds(1800))
        case "paths":
            let steps = try arguments.integer(.steps, atLeast: 1)
            let top = try arguments.integer(.top, atLeast: 1)
            kind = .paths(from: arguments.value(.from), steps: steps ?? 3, top: top)
        case "fields":
            kind = .fields
        case let word?:
            let hint = Suggestion.closest(to: word, among: Self.names).map { "did you mean \($0)?" }
            throw Failure(
                "stats takes funnel, retention, visits, paths or fields, not '\(word)'; "
                    + (hint ?? "to group by it, use --by"))
        }
    }

    func answer(from analysis: Analysis, of view: LogView, app: HostedApp) throws -> any StatsReport {
        switch kind {
        case .summary:
            return SummaryReport(counters: try analysis.counters(), app: try app.summary(view))
        case .groups(let grouping):
            return GroupsReport(
                groups: try analysis.groups(grouping), grouping: grouping, times: analysis.timeRange,
                zone: analysis.zone)
        case .funnel(let steps, let window):
            let report = { FunnelReport(steps: $0, actor: actor, window: window) }
            guard !keys.isEmpty else { return report(try analysis.funnel(steps, actor: actor, window: window)) }
            return BreakdownReport(
                try analysis.funnels(steps, by: keys, actor: actor, window: window), by: keys, report)
        case .retention(let period):
            let report = { RetentionReport(cohorts: $0, actor: actor, period: period) }
            guard !keys.isEmpty else { return report(try analysis.retention(actor: actor, period: period)) }
            return BreakdownReport(try analysis.retention(by: keys, actor: actor, period: period), by: keys, report)
        case .visits(let gap):
            return VisitsReport(visits: try analysis.visits(actor: actor, gap: gap), actor: actor, gap: gap)
        case .paths(let start, let steps, let top):
            let paths = try analysis.paths(from: start, steps: steps, actor: actor)
            return PathsReport(paths, top: top, actor: actor, start: start)
        case .fields:
            return FieldsReport(fields: try analysis.fields())
        }
    }

    private static func grouping(_ arguments: Arguments) throws -> Grouping {
        let figure = Grouping.Figure.all.first { $0.description == arguments.value(.sort) }
        if let figure, figure != .count, case let needed = figure == .unique ? Option.unique : .measure,
            !arguments.has(needed)
        {
            throw Failure("--sort \(figure) needs \(needed.spelling)")
        }
        try arguments.require(.measure, for: .percentiles)
        try arguments.require(.by, for: .top)
        try arguments.require(.by, for: .sort)
        var percentiles: [Double] = []
        for text in arguments.list(.percentiles) {
            guard let value = Double(text), (0...100).contains(value) else {
                throw Failure("--percentiles: expected numbers from 0 to 100, such as 50,95,99.9, not '\(text)'")
            }
            if !percentiles.contains(value) { percentiles.append(value) }
        }
        return Grouping(
            by: arguments.list(.by), unique: arguments.value(.unique), measure: arguments.value(.measure),
            percentiles: percentiles, top: try arguments.integer(.top, atLeast: 1), sortedBy: figure)
    }
}

extension Arguments {
    /// The values of an option that is repeated, or has commas between them.
    fileprivate func list(_ option: Option) -> [String] {
        values(option).flatMap(\.listedFields)
    }
}
