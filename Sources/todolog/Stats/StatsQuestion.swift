import EventAnalytics
import EventFormats
import EventStore
import EventStoreCommandLine

/// What the arguments of `stats` ask.
struct StatsQuestion {
    private enum Kind {
        case summary
        case groups(Grouping)
        case funnel(steps: [String], window: Duration?, dropped: Int?)
        case actors(done: [String], notDone: [String])
        case retention(Period, start: String?, returning: String?)
        case visits(gap: Duration)
        case paths(from: String?, steps: Int, top: Int?)
        case fields
    }

    static let names = topics.map { String($0.name.dropFirst("stats ".count)) }
    static let options =
        groupingOptions + [
            .window, .dropped, .did, .didNot, .period, .start, .returning, .gap, .from, .steps, .allowUnknownSteps,
        ]
    private static let groupingOptions: [Option] = [
        .by, .unique, .measure, .percentiles, .top, .sort, .change, .actor, .alias,
    ]

    let arguments: Arguments
    private let kind: Kind
    private let keys: [String]
    private let actor: String

    /// Checks all that can be checked without the log.
    init(_ arguments: Arguments) throws {
        self.arguments = arguments
        _ = try FilterOptions.filter(from: arguments)
        let name = arguments.operands.first
        let operands = Array(arguments.operands.dropFirst())
        func checkOptions() throws {
            let allowed = Self.topics.first { $0.name == "stats \(name ?? "")" }?.options ?? Self.groupingOptions
            for option in Self.options
            where arguments.has(option) && !allowed.contains(where: { $0.name == option.name }) {
                let question = name.map { "stats \($0)" } ?? "stats without funnel, actors, retention, visits or paths"
                throw Failure(
                    "\(option.spelling) does not apply to \(question); see 'todolog stats \(name.map { $0 + " " } ?? "")--help'"
                )
            }
            guard let name, name != "funnel", !operands.isEmpty else { return }
            let chooser = ["paths": "--from", "actors": "--did", "retention": "--start"][name] ?? "--type"
            throw Failure("stats \(name) takes no operands; to choose events, use \(chooser)")
        }
        if name.map(Self.names.contains) ?? true { try checkOptions() }
        keys = arguments.list(.by)
        actor = arguments.value(.actor) ?? "stream"
        // Every event has a stream, so an alias would never be looked at.
        try arguments.require(.actor, for: .alias)

        switch name {
        case nil:
            kind = Self.options.contains(where: arguments.has) ? .groups(try Self.grouping(arguments)) : .summary
        case "funnel":
            guard operands.count >= 2 else {
                throw Failure("a funnel needs two or more steps: stats funnel TYPE TYPE...")
            }
            let dropped = try arguments.integer(.dropped, atLeast: 1)
            if let dropped, dropped > operands.count {
                throw Failure("--dropped: the funnel has no step \(dropped); its steps are 1 to \(operands.count)")
            }
            kind = .funnel(steps: operands, window: try arguments.duration(.window), dropped: dropped)
        case "actors":
            kind = .actors(done: arguments.values(.did), notDone: arguments.values(.didNot))
        case "retention":
            let period = arguments.value(.period).flatMap(Period.init(named:)) ?? .week
            kind = .retention(period, start: arguments.value(.start), returning: arguments.value(.returning))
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
                "stats takes funnel, actors, retention, visits, paths or fields, not '\(word)'; "
                    + (hint ?? "to group by it, use --by"))
        }
    }

    /// Answers it on one view.
    ///
    /// - Parameter allowsUnknownSteps: Whether that holds even without the option.
    func answer(on view: LogView, app: HostedApp, allowsUnknownSteps: Bool = false) throws -> StatsAnswer {
        let (filter, slips) = try FilterOptions.filter(from: arguments, on: view, following: Renames(in: view))
        var analysis = Analysis(of: view, filter: filter, zone: try arguments.zone())
        analysis.alias = arguments.value(.alias)
        analysis.namesFirstPosition = arguments.has(FilterOptions.after)
        analysis.allowsUnknownSteps = allowsUnknownSteps || arguments.has(.allowUnknownSteps)
        let warnings = Guarded<[AnalysisWarning]>([])
        analysis.onWarning = { warning in warnings.withLock { $0.append(warning) } }
        let report = try report(from: analysis, of: view, app: app)
        return StatsAnswer(
            report: report, beginning: try analysis.beginning(), slips: slips, warnings: warnings.withLock { $0 })
    }

    /// Which events it covers, for a reader who did not see the command. It is empty for all of them.
    var filters: String {
        FilterOptions.all.flatMap { option in
            arguments.values(option).map { $0.isEmpty ? option.name : "\(option.name) \($0)" }
        }.joined(separator: " · ")
    }

    private func report(from analysis: Analysis, of view: LogView, app: HostedApp) throws -> any StatsReport {
        /// Without keys there is at most one group.
        func eachGroup<Answer>(_ found: [Breakdown<Answer>], _ report: (Answer?) -> some GroupReport) throws
            -> any StatsReport
        {
            keys.isEmpty ? report(found.first?.answer) : try BreakdownReport(found, by: keys, of: analysis, report)
        }
        switch kind {
        case .summary:
            return SummaryReport(
                counters: try analysis.counters(), app: try app.summary(view), days: try analysis.range(of: .day))
        case .groups(let grouping):
            return try GroupsReport(grouping, of: analysis)
        case .funnel(let steps, let window, let step?):
            return try eachGroup(analysis.actors(droppedAt: step, of: steps, by: keys, actor: actor, window: window)) {
                ActorsReport($0, actor: actor, droppedAt: step, of: steps)
            }
        case .funnel(let steps, let window, nil) where keys.isEmpty:
            return FunnelReport(
                steps: try analysis.funnel(steps, actor: actor, window: window), actor: actor, window: window)
        case .funnel(let steps, let window, nil):
            return try eachGroup(analysis.funnels(steps, by: keys, actor: actor, window: window)) {
                FunnelReport(steps: $0 ?? [], actor: actor, window: window)
            }
        case .actors(let done, let notDone):
            let list = try analysis.actors(who: done, butNot: notDone, actor: actor)
            return ActorsReport(list, actor: actor, done: done, notDone: notDone)
        case .retention(let period, let start, let returning):
            let found = try analysis.retention(
                by: keys, actor: actor, period: period, start: start, returning: returning)
            let range = try analysis.range(of: period)
            return try eachGroup(found) {
                RetentionReport($0 ?? [], actor: actor, start: start, returning: returning, within: range)
            }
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
        let keys = arguments.list(.by)
        let actor = arguments.value(.actor)
        // Naming the actor asks for the number of actors, unless they are what the groups are of.
        let unique = arguments.value(.unique) ?? actor.flatMap { keys.contains($0) ? nil : $0 }
        if let actor, actor != unique, !keys.contains(actor) {
            throw Failure("--actor \(actor) has no effect here, since neither --unique nor --by names that field")
        }
        if let figure, figure != .count, figure == .unique ? unique == nil : !arguments.has(.measure) {
            throw Failure("--sort \(figure) needs \(figure == .unique ? "--unique" : "--measure")")
        }
        if arguments.has(.change), keys.count(where: { Period(named: $0) != nil }) != 1 {
            throw Failure("--change needs --by with one period: hour, day, week, month or year")
        }
        try arguments.forbid(.change, with: .top, .sort)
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
            by: keys, unique: unique, measure: arguments.value(.measure),
            percentiles: percentiles, top: try arguments.integer(.top, atLeast: 1), sortedBy: figure,
            showsChange: arguments.has(.change), actor: actor)
    }
}

extension Arguments {
    /// The values of an option that is repeated, or has commas between them.
    fileprivate func list(_ option: Option) -> [String] {
        values(option).flatMap(\.listedFields)
    }
}
