import EventAnalytics
import EventFormats
import EventStore

/// Answers a random question by brute force, from the events as a reader gets them.
struct Reference {
    private let question: RandomQuestion
    /// In the order of the log.
    private let events: [RecordedEvent]
    /// Selected or not, by time and then by position.
    private let allEvents: [RecordedEvent]
    /// The actors who are not new, because their first events have been pruned.
    private var oldActors: Set<String> = []

    init(_ question: RandomQuestion, in view: LogView) throws {
        self.question = question
        events = try view.events(question.query).filter { try $0.passes(question.tests) }.sorted {
            $0.position < $1.position
        }
        allEvents = try view.events(.all).sorted { ($0.time, $0.position) < ($1.time, $1.position) }
        var starts = question.query
        if case .retention(_, let start?, _) = question.kind { starts = starts.types(String(start.prefix(1))) }
        if question.actor == "stream", try Analysis(of: view, matching: starts).beginning() != nil {
            oldActors = try Set(events.map(\.stream)).filter { try view.mayHavePruned(.stream($0)) }
        }
    }

    /// Whether the question may be refused for a field that none of its events has.
    var mayLackAField: Bool {
        var events = events
        let steps: [String] =
            switch question.kind {
            case .funnel(let steps, _, _), .dropped(_, let steps, _, _): steps
            case .actors(let done, let notDone) where !done.isEmpty: done + notDone
            case .retention(_, let start?, let returning?): [start, returning]
            default: []
            }
        events.removeAll { !steps.isEmpty && !steps.map { $0.prefix(1) }.contains($0.type[...]) }
        return ["user", "anon", "price", "country"].contains { key in events.allSatisfy { $0.data[key] == nil } }
    }

    func answer() throws -> [String] {
        switch question.kind {
        case .groups(let keys, let top, let figure): groups(by: keys, top: top, figure)
        case .funnel(let steps, let keys, let minutes): try funnels(steps, by: keys, window: minutes ?? .max)
        case .change(let keys): change(by: keys)
        case .dropped(let step, let steps, let keys, let minutes):
            try attempts(steps, by: keys, window: minutes ?? .max).map { key, attempts in
                "\(key) \(names(of: attempts.filter { $0.count == step }))"
            }
        case .actors(let done, let notDone):
            names(
                of: try journeys().filter { events in
                    func took(_ step: String) throws -> Bool { try events.contains { try $0.fits(step) } }
                    return try done.allSatisfy(took) && !notDone.contains(where: took)
                })
        case .retention(let keys, let start, let returning): try retention(by: keys, start: start, returning: returning)
        case .visits(let minutes): visits(gap: minutes)
        case .paths(let start, let steps): paths(from: start, steps: steps)
        case .fields: fields()
        }
    }

    private func groups(by keys: [String], top: Int?, _ figure: Grouping.Figure?) -> [String] {
        let groups = keys.isEmpty ? [([], events)] : Self.grouped(events) { $0.keys(keys) }
        func user(of event: RecordedEvent) -> JSON? {
            question.actor == "data.user" && !keys.contains(question.actor)
                ? actor(of: event) : event.identity("data.user")
        }
        let rows = groups.map { key, events in
            let cents = events.compactMap(\.cents).sorted()
            let (unique, sum) = (Set(events.compactMap(user)).count, cents.reduce(0, +))
            let ranked = RandomQuestion.percentiles.map { rank in
                cents.first { value in cents.count { $0 <= value } * 100 >= rank * cents.count }
            }
            let mean = cents.isEmpty ? -.infinity : Double(sum) / Double(cents.count)
            let figures: [Grouping.Figure: Double] = [
                .count: Double(events.count), .unique: Double(unique), .sum: Double(sum), .mean: mean,
            ]
            let line =
                "\(key) \(events.count) \(unique) \(events.count - cents.count) \([sum, cents.first, cents.last] + ranked) "
                + "\((unique == 0 ? nil : Double(sum) / Double(100 * unique)) as Any)"
            return (figure: figure.flatMap { figures[$0] } ?? 0, line: line)
        }
        return rows.sorted { $0.figure > $1.figure }.prefix(top ?? .max).map(\.line)
    }

    private func change(by keys: [String]) -> [String] {
        let place = keys.firstIndex(of: "day") ?? 0
        let query = question.query
        var days = events.map(\.day)
        if query.since > .min, query.lowerPosition == 0, query.upperPosition == .max {
            days += [query.since, query.until - 1].map { Int($0 / 86_400_000_000) + 100 }
        }
        guard let first = days.min(), let last = days.max() else { return [] }
        let all = events.flatMap { $0.keys(keys) }
        func key(_ key: [JSON], on day: Int) -> [JSON] {
            var key = key
            key[place] = JSON(
                stringLiteral: String(Timestamp(microseconds: Int64(day - 100) * 86_400_000_000).description.prefix(10))
            )
            return key
        }
        let rows = Set((keys.count == 1 ? [[.null]] : all).map { key($0, on: 0) }).flatMap { series in
            (first...last).map { day in
                let count = all.count { $0 == key(series, on: day) }
                let before = all.count { $0 == key(series, on: day - 1) }
                return (
                    key(series, on: day),
                    "\(count) \((before == 0 ? nil : Double(count - before) / Double(before)) as Any)"
                )
            }
        }
        return Self.grouped(rows) { [$0.0] }.map { "\($0) \($1[0].1)" }
    }

    private func names(of journeys: [[RecordedEvent]]) -> [String] {
        journeys.compactMap { actor(of: $0[0]) }.compactMap { $0.string ?? $0[0]?.string }.sorted()
    }

    /// Each actor's best attempt in each group.
    private func attempts(_ steps: [String], by keys: [String], window: Int) throws -> [([JSON], [[RecordedEvent]])] {
        let attempts = try journeys().flatMap { events -> [(key: [JSON], path: [RecordedEvent])] in
            let fitting = try steps.map { step in try events.filter { try $0.fits(step) } }
            /// Tries every unused event for every step. Of equally long ways, the earliest wins.
            func furthest(after path: [RecordedEvent], in group: [JSON]) -> [RecordedEvent] {
                guard path.count < steps.count else { return path }
                let next = fitting[path.count].filter { event in
                    guard let first = path.first, let last = path.last else { return event.keys(keys).contains(group) }
                    return event.minute >= last.minute && event.minute - first.minute <= window
                        && !path.contains { $0.position == event.position }
                }
                return next.map { furthest(after: path + [$0], in: group) }.reduce(path) { best, other in
                    guard other.count == best.count, !path.isEmpty else {
                        return other.count > best.count ? other : best
                    }
                    return other.map(\.minute).lexicographicallyPrecedes(best.map(\.minute)) ? other : best
                }
            }
            return Set(fitting[0].flatMap { $0.keys(keys) }).map { ($0, furthest(after: [], in: $0)) }
        }
        return Self.grouped(attempts) { [$0.key] }.map { ($0, $1.map(\.path)) }
    }

    private func funnels(_ steps: [String], by keys: [String], window: Int) throws -> [String] {
        try attempts(steps, by: keys, window: window).map { key, attempts in
            let reached = steps.indices.map { step in attempts.filter { $0.count > step } }
            let times = steps.indices.map { step in
                [step - 1, 0].map { from in
                    step == 0 ? nil : Self.median(reached[step].map { $0[step].minute - $0[from].minute })
                }
            }
            return "\(key) \(reached.map(\.count)) \(times)"
        }
    }

    private func retention(by keys: [String], start: String?, returning: String?) throws -> [String] {
        let last = events.map(\.day).max() ?? 0
        let newcomers = try journeys().filter { !oldActors.contains($0[0].stream) }.compactMap { events in
            try events.first { try start.map($0.fits) ?? true }.map { first in
                (
                    first: first,
                    returns: try events.filter { try $0.time >= first.time && returning.map($0.fits) ?? true }
                )
            }
        }
        return Self.grouped(newcomers) { $0.first.keys(keys + ["day"]) }.map { key, actors in
            let retained = (actors[0].first.day...last).map { day in
                actors.count { $0.returns.contains { $0.day == day } }
            }
            return "\(Array(key.dropLast())) \(key.last?.string ?? "") \(actors.count) \(retained)"
        }
    }

    private func visits(gap: Int) -> [String] {
        var visits: [[Int]] = []
        for minutes in journeys().map({ $0.map(\.minute) }) {
            for (index, minute) in minutes.enumerated() {
                if index == 0 || minute - minutes[index - 1] > gap { visits.append([]) }
                visits[visits.count - 1].append(minute)
            }
        }
        let medians = [Self.median(visits.map { $0[$0.count - 1] - $0[0] }), Self.median(visits.map(\.count))]
        return ["\(visits.count) \(journeys().count) \(medians)"]
    }

    private func paths(from start: String?, steps: Int) -> [String] {
        let paths = journeys().map { Array($0.map(\.type).drop { start != nil && $0 != start }.prefix(steps)) }
        return Dictionary(grouping: paths.filter { !$0.isEmpty }) { $0 }
            .sorted { (-$0.value.count, $0.key.joined()) < (-$1.value.count, $1.key.joined()) }
            .map { "\($0.key) \($0.value.count)" }
    }

    private func fields() -> [String] {
        ["anon", "country", "page.path", "price", "user"].compactMap { path in
            let values = events.compactMap { $0.value("data.\(path)") }
            let kinds = Set(values.map { $0 == .null ? "null" : $0.string == nil ? "number" : "string" }).sorted()
            let examples = values.reduce(into: [JSON]()) { if $1 != .null, !$0.contains($1) { $0.append($1) } }
            return values.isEmpty ? nil : "data.\(path) \(values.count) \(kinds) \(Array(examples.prefix(3)))"
        }
    }

    /// Each actor's events, by time and then by position.
    private func journeys() -> [[RecordedEvent]] {
        let ordered = events.sorted { ($0.time, $0.position) < ($1.time, $1.position) }
        return Dictionary(grouping: ordered, by: actor).filter { $0.key != nil }.map(\.value)
    }

    /// An alias that nobody owns is in an array, and so differs from an actor of the same name.
    private func actor(of event: RecordedEvent) -> JSON? {
        if let named = event.identity(question.actor) { return named }
        guard let field = question.alias, let alias = event.identity(field) else { return nil }
        let owners = allEvents.lazy.filter { $0.identity(field) == alias }.compactMap { $0.identity(question.actor) }
        return owners.first ?? [alias]
    }

    /// An item is in a group for each of its keys.
    private static func grouped<Item>(_ items: [Item], by keys: (Item) -> [[JSON]]) -> [([JSON], [Item])] {
        func rank(_ value: JSON) -> (Int, Double, String) {
            let weekday = RecordedEvent.weekdays.firstIndex { $0 == value.string }.map(Double.init)
            return (value == .null ? 0 : value.string == nil ? 1 : 2, value.double ?? weekday ?? 0, value.string ?? "")
        }
        return Dictionary(grouping: items.flatMap { item in keys(item).map { ($0, item) } }, by: \.0)
            .sorted { $0.key.lexicographicallyPrecedes($1.key) { rank($0) < rank($1) } }
            .map { ($0.key, $0.value.map(\.1)) }
    }

    private static func median(_ values: [Int]) -> Double? {
        let sorted = values.sorted()
        return sorted.isEmpty ? nil : Double(sorted[(sorted.count - 1) / 2] + sorted[sorted.count / 2]) / 2
    }
}

extension RecordedEvent {
    fileprivate static let weekdays = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]

    fileprivate var minute: Int { Int(time.microseconds / 60_000_000) }
    fileprivate var day: Int { (minute + 1440 * 100) / 1440 }

    fileprivate var cents: Int? {
        let price = data["price"]
        return (price?.double ?? price?.string.flatMap(Double.init)).map { Int(($0 * 100).rounded()) }
    }

    fileprivate func value(_ name: String) -> JSON? {
        switch name {
        case "type": JSON(stringLiteral: type)
        case "stream": JSON(stringLiteral: stream)
        case "day": JSON(stringLiteral: String(time.description.prefix(10)))
        case "year": JSON(stringLiteral: String(time.description.prefix(4)))
        // Day 100 is the first of 1970, a Thursday.
        case "weekday": JSON(stringLiteral: Self.weekdays[(day + 1) % 7])
        default: name.split(separator: ".").dropFirst().reduce(data) { $0?[String($1)] }
        }
    }

    fileprivate func identity(_ name: String) -> JSON? {
        guard let value = value(name), value != .null, value != "" else { return nil }
        return value.string == nil ? JSON(stringLiteral: key([name])[0].description) : value
    }

    fileprivate func key(_ names: [String]) -> [JSON] {
        names.map { JSON(validated: (value($0) ?? .null).withSlice(\.canonicalBytes)) }
    }

    /// One for each of its tags, if they are among the names.
    fileprivate func keys(_ names: [String]) -> [[JSON]] {
        guard let place = names.firstIndex(of: "tags") else { return [key(names)] }
        return (tags.isEmpty ? [.null] : tags.map { JSON(stringLiteral: $0) }).map { tag in
            var key = key(names)
            key[place] = tag
            return key
        }
    }

    fileprivate func fits(_ step: String) throws -> Bool {
        try type == step.prefix(1) && passes(step.dropFirst().split { "[]".contains($0) }.map(String.init))
    }

    fileprivate func passes(_ tests: [String]) throws -> Bool {
        var scratch = ByteBuffer()
        return try tests.allSatisfy { try FieldTest($0).matches(self, scratch: &scratch) }
    }
}
