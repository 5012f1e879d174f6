import EventStore

/// Searches for a pattern with one lookup for each character.
///
/// A *state* stands for all the program's steps that a search can be at. A *kind* stands for all characters that the same
/// atoms match. Both are numbered when a text first needs them, as is the state that each kind leads to from each state.
///
/// Sendable because it has one borrower at a time.
final class PatternAutomaton: PatternSearcher, @unchecked Sendable {
    /// What lies on one side of a place in the text.
    private enum Side: Hashable { case edge, word, other }

    private struct State: Hashable {
        /// Sorted. A match may also begin here, so the program's start always counts too.
        let steps: [Int]
        let before: Side
    }

    private struct Kind: Hashable {
        /// For each atom, whether it matches.
        let matches: [Bool]
        let side: Side
    }

    /// In the place of a state's row, where the search ends or the next state has yet to be worked out.
    private enum Outcome {
        static var unknown: Int32 { -1 }
        static var matched: Int32 { -2 }
        static var hopeless: Int32 { -3 }
    }

    /// When the table has this many entries, or its states this many steps, it starts over.
    private static var entryLimit: Int { 1 << 20 }
    /// The end of the text has a column in the table too.
    private static var endKind: Int { 0 }

    private let program: PatternProgram
    private let tests: [(Unicode.Scalar) -> Bool]
    private let isWordCharacter: (Unicode.Scalar) -> Bool
    /// Whether a match can begin after the start of the text.
    private var mayBeginLater = true

    @exclusivity(unchecked) private var kinds = [Kind(matches: [], side: .edge)]
    /// By scalar value, as far as any has occurred. 0 is unknown.
    @exclusivity(unchecked) private var kindOfScalar = [Int32](repeating: 0, count: 128)
    /// A row for each state and a column for each kind. An entry is where the next state's row starts, or an outcome.
    @exclusivity(unchecked) private var table: [Int32] = []
    private var rowLength = 4
    private var states: [State] = []
    private var stateNumbers: [State: Int] = [:]
    private var stepCount = 0

    init(_ program: PatternProgram) {
        func test(_ atom: PatternSyntax.Atom) -> (Unicode.Scalar) -> Bool {
            switch atom {
            case .scalar(let scalar):
                return { $0 == scalar }
            case .set(let source):
                let set = SystemPattern(checked: source)
                return { String($0).withBytes(set.occurs) }
            }
        }
        self.program = program
        tests = program.atoms.map(test)
        isWordCharacter = test(.set("[[:alnum:]_]"))
        mayBeginLater = !reachableSteps(from: []) { $0 != .textStart }.isEmpty
        startOver()
    }

    func occurs(in text: Bytes) -> Bool {
        var row: Int32 = 0
        var offset = 0
        while row >= 0 {
            followKnownWays(through: text, from: &offset, row: &row)
            let kind = offset < text.count ? kind(of: text.nextScalar(at: &offset)) : Self.endKind
            row = next(fromRow: Int(row), kind: kind)
        }
        return row == Outcome.matched
    }

    /// Goes on for as long as the table knows the next state.
    private func followKnownWays(through text: Bytes, from offset: inout Int, row: inout Int32) {
        kindOfScalar.withUnsafeBufferPointer { kinds in
            table.withUnsafeBufferPointer { table in
                while offset < text.count {
                    var after = offset
                    let scalar = Int(text.nextScalar(at: &after))
                    guard scalar < kinds.count, kinds[scalar] != 0, case let next = table[Int(row &+ kinds[scalar])],
                        next >= 0
                    else { return }
                    row = next
                    offset = after
                }
            }
        }
    }

    private func kind(of value: UInt32) -> Int {
        if value >= kindOfScalar.count { kindOfScalar += repeatElement(0, count: Int(value) + 1 - kindOfScalar.count) }
        if kindOfScalar[Int(value)] == 0 {
            let scalar = Unicode.Scalar(value) ?? "\u{FFFD}"
            let kind = Kind(matches: tests.map { $0(scalar) }, side: isWordCharacter(scalar) ? .word : .other)
            if !kinds.contains(kind) { kinds.append(kind) }
            kindOfScalar[Int(value)] = Int32(kinds.firstIndex(of: kind) ?? 0)
        }
        return Int(kindOfScalar[Int(value)])
    }

    private func next(fromRow given: Int, kind: Int) -> Int32 {
        var row = given
        if kinds.count > rowLength || max(table.count, stepCount) > Self.entryLimit {
            let state = states[row / rowLength]
            while rowLength < kinds.count { rowLength *= 2 }
            startOver()
            row = Int(self.row(of: state))
        }
        if table[row + kind] == Outcome.unknown {
            let next = follow(states[row / rowLength], over: kinds[kind])
            table[row + kind] = next
        }
        return table[row + kind]
    }

    private func follow(_ state: State, over kind: Kind) -> Int32 {
        var next: Set<Int> = []
        for step in reachableSteps(from: state.steps, passing: { Self.holds($0, between: state.before, kind.side) }) {
            guard case .take(let atom, let following) = program.steps[step] else { return Outcome.matched }
            if kind.side != .edge, kind.matches[atom] { next.insert(following) }
        }
        guard kind.side != .edge, mayBeginLater || !next.isEmpty else { return Outcome.hopeless }
        return row(of: State(steps: next.sorted(), before: kind.side))
    }

    /// The steps that take a character or accept, and that are reached without taking one.
    private func reachableSteps(from steps: [Int], passing passes: (PatternSyntax.Boundary) -> Bool) -> [Int] {
        var seen: Set<Int> = []
        var waiting = steps + [program.start]
        var found: [Int] = []
        while let step = waiting.popLast() {
            guard seen.insert(step).inserted else { continue }
            switch program.steps[step] {
            case .take, .accept: found.append(step)
            case .check(let boundary, let next): if passes(boundary) { waiting.append(next) }
            case .fork(let ways): waiting += ways
            }
        }
        return found
    }

    private static func holds(_ boundary: PatternSyntax.Boundary, between before: Side, _ after: Side) -> Bool {
        switch boundary {
        case .textStart: before == .edge
        case .textEnd: after == .edge
        case .wordStart: before != .word && after == .word
        case .wordEnd: before == .word && after != .word
        case .wordEdge: (before == .word) != (after == .word)
        case .noWordEdge: (before == .word) == (after == .word)
        }
    }

    private func row(of state: State) -> Int32 {
        if stateNumbers[state] == nil {
            stateNumbers[state] = states.count
            states.append(state)
            stepCount += state.steps.count
            table += repeatElement(Outcome.unknown, count: rowLength)
        }
        return Int32((stateNumbers[state] ?? 0) * rowLength)
    }

    /// Leaves only the state at the start of a text, in the first row.
    private func startOver() {
        table = []
        states = []
        stateNumbers = [:]
        stepCount = 0
        _ = row(of: State(steps: [], before: .edge))
    }
}
