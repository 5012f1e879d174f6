import EventStore
import EventStoreTestSupport
import Testing

/// Many tasks on two handles append and read at random. Afterwards each answer must be one that a plain array,
/// holding the final log, would have given at that moment.
struct ModelTests {
    /// An event as the model knows it.
    struct Plain: Equatable {
        let stream, type: String
        let tags: [String]
        let id: String?
        let time: Int
        let serial: Int
    }

    /// A query, with the model's own reading of it.
    struct Question {
        var query = Query.all
        var admits: [@Sendable (Plain, _ position: Int) -> Bool] = []
        var isBackward = false
        var limit = Int.max

        func answer(in log: ArraySlice<Plain>) -> [Int] {
            let matching = log.indices.filter { index in admits.allSatisfy { $0(log[index], index + 1) } }.map {
                $0 + 1
            }
            return Array((isBackward ? matching.reversed() : matching).prefix(limit))
        }
    }

    enum Observation {
        case read(Question, at: Int, found: [Int])
        case committed([Plain], Receipt, version: Int?, guarding: Question?)
        case wrongVersion(stream: String, expected: Int, found: Int)
        case guardFailed(Question, found: Int)
    }

    @Test(arguments: 1...3) func everyAnswerAgreesWithAnArray(seed: UInt64) async throws {
        let place = TestLog()
        let handles = [try place.open(), try place.open()]
        let observations = try await withThrowingTaskGroup { group in
            for task in 0..<8 {
                group.addTask {
                    try await Self.act(
                        on: handles[task % 2], task: task, dice: SeededGenerator(seed: seed << 8 | UInt64(task)))
                }
            }
            return try await group.reduce(into: []) { $0 += $1 }
        }
        let stored = try await place.open().all()
        let log = try stored.map { event in
            Plain(
                stream: event.stream, type: event.type, tags: event.tags, id: event.id.hasPrefix("id") ? event.id : nil,
                time: Int(event.time.microseconds), serial: try #require(event.metadata["serial"]?.int))
        }
        var versions: [String: Int] = [:]
        for (index, event) in stored.enumerated() {
            versions[event.stream, default: 0] += 1
            #expect([event.position, event.version] == [index + 1, versions[event.stream]])
        }
        #expect(Set(stored.map { "\($0.stream) \($0.id)" }).count == stored.count)
        #expect(zip(stored, stored.dropFirst()).allSatisfy { $0.recorded <= $1.recorded })
        #expect(observations.reduce(0) { $0 + Self.check($1, against: log) } == log.count)
    }

    /// Returns how many events the observation added to the log.
    private static func check(_ observation: Observation, against log: [Plain]) -> Int {
        switch observation {
        case .read(let question, let position, let found):
            #expect(found == question.answer(in: log[..<position]))
        case .committed(let events, let receipt, let version, let question):
            let before = log[..<(receipt.position - receipt.appended)]
            var known = Set(before.compactMap { event in event.id.map { event.stream + $0 } })
            let fresh = events.filter { event in event.id.map { known.insert(event.stream + $0).inserted } ?? true }
            #expect(Array(log[before.count..<receipt.position]) == fresh)
            #expect(receipt.duplicates == events.count - fresh.count)
            if let version, !fresh.isEmpty { #expect(before.count { $0.stream == events[0].stream } == version) }
            if let question, !fresh.isEmpty { #expect(question.answer(in: before).isEmpty) }
            return receipt.appended
        case .wrongVersion(let stream, let expected, let found):
            #expect(found > expected && found <= log.count { $0.stream == stream })
        case .guardFailed(let question, let found):
            #expect(question.answer(in: log[...]).first == found)
        }
        return 0
    }

    private static func act(on log: EventLog, task: Int, dice given: SeededGenerator) async throws -> [Observation] {
        var (dice, observations) = (given, [Observation]())
        for step in 0..<30 {
            let question = question(&dice, end: try await log.position, ordered: true)
            observations.append(
                try await log.withView {
                    .read(question, at: $0.position, found: try $0.events(question.query).map(\.position))
                })
            let events = (0...dice.below(dice.oneIn(6) ? 150 : 4)).map {
                event(&dice, serial: task * 100_000 + step * 1000 + $0)
            }
            observations.append(try await append(events, to: log, &dice))
        }
        return observations
    }

    private static func append(_ events: [Plain], to log: EventLog, _ dice: inout SeededGenerator) async throws
        -> Observation
    {
        let version = dice.oneIn(3) ? try await log.version(of: events[0].stream) : nil
        var question = dice.oneIn(3) ? question(&dice, end: 0, ordered: false) : nil
        let after = max(0, try await log.position - dice.below(400))
        var conditions: [Condition] = []
        if let version { conditions.append(.version(version, of: events[0].stream)) }
        if let query = question?.query { conditions.append(.noEvents(matching: query, after: after)) }
        question?.admits.append { $1 > after }
        let new = events.map {
            NewEvent(
                type: $0.type, stream: $0.stream, id: $0.id, time: Timestamp(microseconds: Int64($0.time)),
                tags: $0.tags,
                metadata: ["serial": JSON($0.serial)])
        }
        do {
            return .committed(events, try await log.append(new, if: conditions), version: version, guarding: question)
        } catch let error as EventStoreError {
            switch error.conflict {
            case .version(let stream, let expected, let found):
                return .wrongVersion(stream: stream, expected: expected, found: found)
            case .query(_, let found): return .guardFailed(try #require(question), found: found)
            default: throw error
            }
        }
    }

    private static func event(_ dice: inout SeededGenerator, serial: Int) -> Plain {
        let id = dice.oneIn(4) ? dice.below(30) : nil
        return Plain(
            stream: "\(dice.oneIn(30) ? "rare" : "user")-\(dice.below(20))",
            type: "T\(id.map { $0 % 4 } ?? dice.below(dice.oneIn(20) ? 9 : 4))",
            tags: Set((0..<dice.below(3)).map { _ in "tag\(dice.below(dice.oneIn(5) ? 60 : 3))" }).sorted(),
            id: id.map { "id\($0)" }, time: dice.below(1000), serial: serial)
    }

    private static func question(_ dice: inout SeededGenerator, end: Int, ordered: Bool) -> Question {
        var question = Question()
        func narrow(_ query: Query, _ admits: @escaping @Sendable (Plain, Int) -> Bool) {
            question.query = query
            question.admits.append(admits)
        }
        for _ in 0...dice.below(2) {
            let (stream, type, tag) = (
                "user-\(dice.below(21))", "T\(dice.below(9))", "tag\(dice.below(dice.oneIn(2) ? 60 : 3))"
            )
            let (prefix, position, time) = (
                ["rare-", "ra", "user-1"][dice.below(3)], dice.below(end + 2), dice.below(1000)
            )
            let query = question.query
            switch dice.below(ordered ? 9 : 7) {
            case 0: narrow(query.stream(stream)) { event, _ in event.stream == stream }
            case 1: narrow(query.streams(prefix: prefix)) { event, _ in event.stream.hasPrefix(prefix) }
            case 2: narrow(query.types(type, "T8")) { event, _ in event.type == type || event.type == "T8" }
            case 3:
                narrow(query.tags(tag, "tag0")) { event, _ in event.tags.contains(tag) && event.tags.contains("tag0") }
            case 4:
                narrow(query.any(of: [.init(types: ["T1"], tags: [tag]), .init(types: ["T7"])])) { event, _ in
                    event.type == "T1" && event.tags.contains(tag) || event.type == "T7"
                }
            case 5: narrow(query.since(Timestamp(microseconds: Int64(time)))) { event, _ in event.time >= time }
            case 6: narrow(query.until(Timestamp(microseconds: Int64(time)))) { event, _ in event.time < time }
            case 7: narrow(query.after(position)) { $1 > position }
            default: narrow(query.through(position)) { $1 <= position }
            }
        }
        if ordered && dice.oneIn(2) { (question.query, question.isBackward) = (question.query.backward(), true) }
        if ordered && dice.oneIn(2) {
            question.limit = dice.below(20)
            question.query = question.query.limit(question.limit)
        }
        return question
    }
}
