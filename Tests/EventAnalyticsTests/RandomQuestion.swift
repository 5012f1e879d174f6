import EventAnalytics
import EventFormats
import EventStore
import EventStoreTestSupport

/// Draws a shop's events, and questions about them. Values are few, so that ties and repeats are common.
struct Shop {
    private var random: SeededGenerator

    init(seed: UInt64) { random = SeededGenerator(seed: seed) }

    mutating func below(_ limit: Int) -> Int { .random(in: 0..<limit, using: &random) }
    mutating func pick<Choice>(_ choices: Choice...) -> Choice { choices[below(choices.count)] }

    /// Times rise on the whole, as in a real log, so that a range of time leaves out some stripes.
    mutating func events(_ count: Int, fromDay day: Int) throws -> [NewEvent] {
        try (0..<count).map { index in
            let user = below(25)
            let members = [
                pick(#""user":\#(user)"#, #""user":\#(user).0"#, #""user":"""#, nil),
                pick(#""anon":\#(below(30))"#, #""anon":null"#),
                pick(#""price":\#(below(40) - 10)"#, #""price":"\#(below(900))e-2""#, #""price":"free""#, nil),
                pick(#""country":"DE""#, #""country":"D\u0045""#, #""country":"US""#, #""country":"USA""#, nil),
                #""page":{"path":"/\#(pick("a", "b", "ab"))"}"#,
            ]
            let minutes = (day + index / 20 + pick(0, 0, 0, 0, 1, -2)) * 1440 + pick(0, 0, 30, 31, 700)
            return NewEvent(
                type: pick("A", "A", "B", "C"), stream: "s\(below(20))",
                data: try JSON(parsing: "{\(members.compactMap { $0 }.joined(separator: ","))}"),
                time: Timestamp(microseconds: Int64(minutes) * 60_000_000),
                tags: pick([], ["red"], ["red"], ["blue", "red"], ["a\"b", "blue", "red"]))
        }
    }

    mutating func question(upTo position: Int, days: Int) -> RandomQuestion {
        let since = Timestamp(microseconds: Int64(below(days + 1)) * 86_400_000_000)
        let query: Query = pick(
            .all, .all, .all, .types("A", "C"), .all.excluding(types: "C").inputs(), .tags("red"), .stream("s1"),
            .streams(prefix: "s1"), .all.after(below(position + 1)).through(position - below(30)), .all.since(since),
            .all.since(since).until(since + .seconds(3 * 86_400)), .types("B").limit(40), .all.backward().limit(90))
        let keys: [String] = pick(
            [], [], ["data.country"], ["day", "type"], ["data.user", "data.country"], ["data.price"], ["tags"],
            ["weekday", "tags"], ["year", "weekday"])
        let steps = pick(
            ["A", "B", "C"], ["A", "A"], ["A", "A[data.page.path~a]", "A[data.page.path=/a]", "B"],
            ["B[data.price>3]", "B", "A"])
        let kind: RandomQuestion.Kind = pick(
            .groups(keys, top: nil, pick(nil, nil, .count)),
            .groups(keys, top: 1 + below(6), pick(.count, .unique, .sum, .mean)),
            query.since > .min && query.until == .max
                ? .fields : .change(pick(["day"], ["day", "tags"], ["data.country", "day"], ["weekday", "day"])),
            .funnel(steps, keys, minutes: pick(nil, 0, 30, 3000)),
            .dropped(at: 1 + below(steps.count), steps, keys, minutes: pick(nil, 0, 3000)),
            .actors(Array(steps.prefix(below(3))), not: pick([], ["C"], ["C[data.country=US]", "B[data.price<0]"])),
            .retention(keys, start: nil, returning: nil),
            .retention(
                keys, start: pick(nil, "A", "B[data.price>3]"), returning: pick(nil, "A", "C[data.page.path=/a]")),
            .visits(minutes: pick(0, 30, 1440)), .paths(from: pick(nil, "B"), steps: 1 + below(4)), .fields)
        let (actor, alias): (String, String?) = pick(("stream", nil), ("data.user", nil), ("data.user", "data.anon"))
        let tests: [String] = pick([], [], ["data.country!=US"], ["data.price>=2", "data.page.path~b$"])
        return RandomQuestion(kind: kind, query: query, tests: tests, actor: actor, alias: alias)
    }
}

/// A question whose answer is lines of text, so that any two ways of answering it can be compared.
struct RandomQuestion {
    enum Kind {
        case groups([String], top: Int?, Grouping.Figure?)
        case funnel([String], [String], minutes: Int?)
        case change([String])
        case dropped(at: Int, [String], [String], minutes: Int?)
        case actors([String], not: [String])
        case retention([String], start: String?, returning: String?)
        case visits(minutes: Int)
        case paths(from: String?, steps: Int)
        case fields
    }

    static let percentiles = [0, 50, 95, 100]

    let kind: Kind
    var query: Query
    let tests: [String]
    let actor: String
    let alias: String?

    /// Nil if it is refused because none of the events has a field.
    func answer(in view: LogView, tuning: Analysis.Tuning) throws -> [String]? {
        var analysis = try Analysis(of: view, matching: query, where: tests)
        (analysis.tuning, analysis.alias) = (tuning, alias)
        analysis.allowsUnknownSteps = true
        analysis.onWarning = { _ in }
        do {
            return try lines(from: analysis)
        } catch let error as EventStoreError where error.message.hasPrefix("no matching event has the field") {
            return nil
        }
    }

    private func lines(from analysis: Analysis) throws -> [String] {
        switch kind {
        case .groups(let keys, let top, let figure):
            let ranks = Self.percentiles.map(Double.init)
            let grouping = Grouping(
                by: keys, unique: "data.user", measure: "data.price", percentiles: ranks, top: top, sortedBy: figure,
                actor: keys.contains(actor) || actor == "stream" ? nil : actor)
            return try analysis.groups(grouping).map { group in
                let measure = group.measure
                let figures = [measure?.sum, measure?.min, measure?.max] + ranks.map { measure?.percentiles[$0] }
                let cents = figures.map { $0?.double.map { Int(($0 * 100).rounded()) } }
                return
                    "\(group.key) \(group.count) \(group.unique ?? -1) \(measure?.skipped ?? -1) \(cents) \(measure?.sumPerUnique as Any)"
            }
        case .change(let keys):
            return try analysis.groups(Grouping(by: keys, showsChange: true)).map {
                "\($0.key) \($0.count) \($0.change as Any)"
            }
        case .dropped(let step, let steps, let keys, let minutes):
            let window = minutes.map { Duration.seconds($0 * 60) }
            return try analysis.actors(droppedAt: step, of: steps, by: keys, actor: actor, window: window).map {
                "\($0.key) \($0.answer.names)"
            }
        case .actors(let done, let notDone):
            return try analysis.actors(who: done, butNot: notDone, actor: actor).names
        case .funnel(let steps, let keys, let minutes):
            return try analysis.funnels(steps, by: keys, actor: actor, window: minutes.map { .seconds($0 * 60) }).map {
                let times = $0.answer.map {
                    [$0.medianGap, $0.medianTimeFromFirst].map { $0.map { Double($0.microseconds) / 6e7 } }
                }
                return "\($0.key) \($0.answer.map(\.actors)) \(times)"
            }
        case .retention(let keys, let start, let returning):
            return try analysis.retention(by: keys, actor: actor, period: .day, start: start, returning: returning)
                .flatMap { group in
                    group.answer.map { "\(group.key) \($0.period) \($0.actors) \($0.retained)" }
                }
        case .visits(let minutes):
            let found = try analysis.visits(actor: actor, gap: .seconds(minutes * 60))
            return [
                "\(found.count) \(found.actors) \([found.medianDuration.map { Double($0.microseconds) / 6e7 }, found.medianEvents])"
            ]
        case .paths(let start, let steps):
            return try analysis.paths(from: start, steps: steps, actor: actor).map { "\($0.types) \($0.actors)" }
        case .fields:
            return try analysis.fields().map { "\($0.field) \($0.count) \($0.kinds) \($0.examples)" }
        }
    }
}
