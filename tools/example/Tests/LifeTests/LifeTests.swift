import Foundation
import Testing

/// A linear congruential generator, so that a failure repeats from its seed.
private struct Dice: RandomNumberGenerator {
    var state: UInt64

    mutating func next() -> UInt64 {
        state = state &* 6_364_136_223_846_793_005 &+ 1_442_695_040_888_963_407
        return state ^ state >> 32
    }

    mutating func below(_ limit: Int) -> Int { Int.random(in: 0..<limit, using: &self) }

    /// Random letters do not compress, so they fill the log, and a search of its files finds them.
    mutating func letters(_ count: Int) -> String {
        String(decoding: (0..<count).map { _ in UInt8(65 + below(26)) }, as: UTF8.self)
    }
}

/// Two processes share the library for some years. Halfway they are upgraded, and at times they move to a new machine.
private final class Life {
    private static let ids = (28..<40).map(String.init)

    private let root = URL.temporaryDirectory.appending(path: "life-\(UUID())")
    private var machine: URL
    private var release = "lending-first-release"
    private var programs: [RunningProgram] = []
    private var model = Model()
    private var dice: Dice
    private(set) var bytesSent = 0
    private(set) var done: Set<String> = []

    init(seed: UInt64) throws {
        dice = Dice(state: seed)
        machine = root.appending(path: "first")
        try FileManager.default.createDirectory(at: machine, withIntermediateDirectories: true)
        programs = [try start(), try start()]
    }

    deinit {
        programs = []
        try? FileManager.default.removeItem(at: root)
    }

    func step() throws {
        let id = Self.ids[dice.below(Self.ids.count)]
        let member = "m\(dice.below(8))"
        switch dice.below(100) {
        case ..<12: try decide("add \(id) title-\(model.day)") { $0.add(id, title: "title-\($0.day)") }
        case ..<40: try decide("lend \(id) \(member)") { $0.lend(id, to: member) }
        case ..<65:
            let id = model.books.filter { $0.value.loan != nil }.keys.min() ?? id
            try decide("return \(id) \(dice.letters(80_000))") { $0.takeBack(id) }
        case ..<68: try decide("withdraw \(id)") { $0.withdraw(id) }
        case ..<80:
            let name = dice.letters(20)
            try expect("join \(member) \(name)")
            model.join(member, named: name)
        case ..<90:
            model.wait(days: dice.below(14))
            for program in programs { try #require(try program.ask("day \(model.day)") == "ok") }
        case ..<94:
            try expect("forget \(member)")
            model.forget(member)
            try checkNamesAreGone()
        case ..<96:
            try expect("erase \(id)")
            model.books[id] = nil
        case ..<98: programs[dice.below(2)] = try start()
        default: try moveToNewMachine()
        }
        try check()
    }

    /// The old release keeps running for a moment, and must not lend a book that the new one has lent.
    func upgrade() throws {
        let old = programs.removeFirst()
        release = "lending"
        programs = [try start(), try start()]
        let name = dice.letters(20)
        try expect("join new \(name)")
        model.join("new", named: name)
        try decide("add 40 last", mayUndo: false) { $0.add("40", title: "last") }
        try decide("lend 40 new", mayUndo: false) { $0.lend("40", to: "new") }
        let answer = try old.ask("lend 40 new")
        // Background work decides when the log outgrows its size, so the new release may have pruned by now.
        let reasons = ["renamed", "base state of the later version"]
        #expect(answer.hasPrefix("error") && reasons.contains { answer.contains($0) }, "\(answer)")
        try check()
    }

    private func start() throws -> RunningProgram {
        let program = try RunningProgram(release, in: machine)
        try #require(try program.ask("day \(model.day)") == "ok")
        return program
    }

    private func ask(_ line: String) throws -> String { try programs[dice.below(2)].ask(line) }

    private func expect(_ line: String) throws {
        let answer = try ask(line)
        try #require(answer == "ok", "\(line)")
        done.insert(String(line.prefix { $0 != " " }))
    }

    /// Requires the model's verdict. At times it then undoes the event.
    private func decide(_ line: String, mayUndo: Bool = true, _ change: (inout Model) -> Bool) throws {
        var changed = model
        let answer = try ask(line)
        try #require(answer.hasPrefix(change(&changed) ? "at " : "refused"), "\(line.prefix(40))")
        if answer.hasPrefix("at ") { bytesSent += line.utf8.count }
        if mayUndo, let position = Int(answer.dropFirst(3)), dice.below(10) == 0 {
            try expect("undo \(position)")
        } else {
            model = changed
        }
    }

    /// Only the log's backup goes along.
    private func moveToNewMachine() throws {
        let next = root.appending(path: dice.letters(8))
        try expect("backup \(next.path)/library.events")
        programs = []
        try FileManager.default.removeItem(at: machine)
        machine = next
        programs = [try start(), try start()]
        if try ask("first") != "1" { done.insert("restore of a pruned log") }
    }

    private func check() throws {
        let (list, timers, status) = try (
            ask("list"), ask("timers"), ask("status \(Self.ids.joined(separator: " ")) 40")
        )
        try #require(list == model.list)
        try #require(timers == model.timers)
        try #require(status == model.list)
    }

    private func checkNamesAreGone() throws {
        for (name, bytes) in try files() {
            try #require(!model.forgottenNames.contains { bytes.range(of: Data($0.utf8)) != nil }, "\(name)")
        }
        if try ask("first") != "1" { done.insert("forgetting on a pruned log by \(release)") }
    }

    /// It passes over folders, and over files that the programs' background work has just removed.
    private func files() throws -> [(name: String, bytes: Data)] {
        try FileManager.default.subpathsOfDirectory(atPath: machine.path).compactMap { name in
            (try? Data(contentsOf: machine.appending(path: name))).map { (name, $0) }
        }
    }

    var logBytes: Int {
        get throws { try files().filter { $0.name.hasPrefix("library.events") }.reduce(0) { $0 + $1.bytes.count } }
    }
}

struct LifeTests {
    @Test(arguments: 1...2) func theListTheTimersAndEachDecisionStayRightThroughout(seed: UInt64) throws {
        let life = try Life(seed: seed)
        for _ in 0..<400 { try life.step() }
        try life.upgrade()
        for _ in 0..<400 { try life.step() }

        let wanted =
            ["undo", "erase", "restore of a pruned log"]
            + ["lending", "lending-first-release"].map { "forgetting on a pruned log by \($0)" }
        #expect(life.done.isSuperset(of: wanted))
        #expect(life.bytesSent > 4 << 20)
        // A pending timer holds back the events after its request.
        #expect(try life.logBytes < 2 << 20)
    }
}
