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
        if question.actor == "stream", try Analysis(of: view, matching: question.query).beginning() != nil {
            oldActors = try Set(events.map(\.stream)).filter { try view.mayHavePruned(.stream($0)) }
        }
    }

    /// Whether the question may be refused for a field that none of its events has.
    var mayLackAField: Bool {
        var events = events
        if case .funnel(let steps, _, _) = question.kind {
            events.removeAll { !steps.map { $0.prefix(1) }.contains($0.type[...]) }
        }
        return ["user", "anon", "price", "country"].contains { key in events.allSatisfy { $0.data[key] == nil } }
    }

    func answer() throws -> [String] {
        switch question.kind {
        case .groups(let keys, let top, let figure): groups(by: keys, top: top, figure)
        case .funnel(let steps, let keys, let minutes): try funnels(steps, by: keys, window: minutes ?? .max)
        case .retention(let keys): retention(by: keys)
        case .visits(let minutes): visits(gap: minutes)
        case .paths(let start, let steps): paths(from: start, steps: steps)
        case .fields: fields()
        }
    }

    private func groups(by keys: [String], top: Int?, _ figure: Grouping.Figure?) -> [String] {
        let groups = keys.isEmpty ? [([], events)] : Self.grouped(events) { $0.key(keys) }
        let rows = groups.map { key, events in
            let cents = events.compactMap(\.cents).sorted()
            let (unique, sum) = (Set(events.compactMap { $0.identity("data.user") }).count, cents.reduce(0, +))
            let ranked = RandomQuestion.percentiles.map { rank in
                cents.first { value in cents.count { $0 <= value } * 100 >= rank * cents.count }
            }
            let mean = cents.isEmpty ? -.infinity : Double(sum) / Double(cents.count)
            let figures: [Grouping.Figure: Double] = [
                .count: Double(events.count), .unique: Double(unique), .sum: Double(sum), .mean: mean,
            ]
            let line =
                "\(key) \(events.count) \(unique) \(events.count - cents.count) \([sum, cents.first, cents.last] + ranked)"
            return (figure: figure.flatMap { figures[$0] } ?? 0, line: line)
        }
        return rows.sorted { $0.figure > $1.figure }.prefix(top ?? .max).map(\.line)
    }

    private func funnels(_ steps: [String], by keys: [String], window: Int) throws -> [String] {
        let attempts = try journeys().flatMap { events -> [[RecordedEvent]] in
            let fitting = try steps.map { step in
                let tests = step.dropFirst().split { "[]".contains($0) }.map(String.init)
                return try events.filter { try $0.type == step.prefix(1) && $0.passes(tests) }
            }
            /// Tries every unused event for every step. Of equally long ways, the earliest wins.
            func furthest(after path: [RecordedEvent], in group: [JSON]) -> [RecordedEvent] {
                guard path.count < steps.count else { return path }
                let next = fitting[path.count].filter { event in
                    guard let first = path.first, let last = path.last else { return event.key(keys) == group }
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
            return Set(fitting[0].map { $0.key(keys) }).map { furthest(after: [], in: $0) }
        }
        return Self.grouped(attempts) { $0[0].key(keys) }.map { key, attempts in
            let reached = steps.indices.map { step in attempts.filter { $0.count > step } }
            let gaps = steps.indices.map { step in
                step == 0 ? nil : Self.median(reached[step].map { $0[step].minute - $0[step - 1].minute })
            }
            return "\(key) \(reached.map(\.count)) \(gaps)"
        }
    }

    private func retention(by keys: [String]) -> [String] {
        let last = events.map(\.day).max() ?? 0
        let newcomers = journeys().filter { !oldActors.contains($0[0].stream) }
        return Self.grouped(newcomers) { $0[0].key(keys + ["day"]) }.map { key, actors in
            let retained = (actors[0][0].day...last).map { day in actors.count { $0.contains { $0.day == day } } }
            return "\(Array(key.dropLast())) \(key.last?.string ?? "") \(retained)"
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
        func actor(of event: RecordedEvent) -> JSON? {
            if let named = event.identity(question.actor) { return named }
            guard let field = question.alias, let alias = event.identity(field) else { return nil }
            return allEvents.lazy.filter { $0.identity(field) == alias }.compactMap { $0.identity(question.actor) }
                .first
                ?? [alias]
        }
        return Dictionary(grouping: ordered, by: actor).filter { $0.key != nil }.map(\.value)
    }

    private static func grouped<Item>(_ items: [Item], by key: (Item) -> [JSON]) -> [([JSON], [Item])] {
        func rank(_ value: JSON) -> (Int, Double, String) {
            (value == .null ? 0 : value.string == nil ? 1 : 2, value.double ?? 0, value.string ?? "")
        }
        return Dictionary(grouping: items, by: key).sorted {
            $0.key.lexicographicallyPrecedes($1.key) { rank($0) < rank($1) }
        }
        .map { ($0.key, $0.value) }
    }

    private static func median(_ values: [Int]) -> Double? {
        let sorted = values.sorted()
        return sorted.isEmpty ? nil : Double(sorted[(sorted.count - 1) / 2] + sorted[sorted.count / 2]) / 2
    }
}

extension RecordedEvent {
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

    fileprivate func passes(_ tests: [String]) throws -> Bool {
        var scratch = ByteBuffer()
        return try tests.allSatisfy { try FieldTest($0).matches(self, scratch: &scratch) }
    }
}
