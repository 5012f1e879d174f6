import EventStore

/// A pattern as steps that lead to each other. A search may be at many of them at once.
struct PatternProgram: Sendable {
    enum Step {
        /// Takes a character that the atom of this number matches.
        case take(atom: Int, next: Int)
        case check(PatternSyntax.Boundary, next: Int)
        case fork([Int])
        case accept
    }

    /// Counted repeats are written out, so a short pattern can ask for any number of steps.
    private static var stepLimit: Int { 1 << 16 }

    private(set) var steps = [Step.accept]
    private(set) var start = 0
    private(set) var atoms: [PatternSyntax.Atom] = []
    /// Every match holds this. Looking for it is several times quicker than a search, and rules most texts out.
    let requiredText: [UInt8]

    /// Nil if it would have too many steps.
    init?(_ syntax: PatternSyntax) {
        requiredText = Self.longestText(in: syntax)
        guard let first = add(syntax, before: 0) else { return nil }
        start = first
    }

    /// Returns the step at which the part begins.
    private mutating func add(_ part: PatternSyntax, before next: Int) -> Int? {
        guard steps.count < Self.stepLimit else { return nil }
        switch part {
        case .atom(let atom):
            let number = atoms.firstIndex(of: atom) ?? atoms.count
            if number == atoms.count { atoms.append(atom) }
            return add(.take(atom: number, next: next))
        case .boundary(let boundary):
            return add(.check(boundary, next: next))
        case .sequence(let parts):
            return parts.reversed().reduce(add(.fork([next]))) { next, part in next.flatMap { add(part, before: $0) } }
        case .choice(let choices):
            let starts = choices.compactMap { add($0, before: next) }
            return starts.count == choices.count ? add(.fork(starts)) : nil
        case .repeated(let body, let least, let most):
            guard var first = addOptional(body, upTo: most.map { $0 - least }, before: next) else { return nil }
            for _ in 0..<least {
                guard let earlier = add(body, before: first) else { return nil }
                first = earlier
            }
            return first
        }
    }

    private mutating func addOptional(_ body: PatternSyntax, upTo most: Int?, before next: Int) -> Int? {
        guard let most else {
            let loop = add(.fork([]))
            guard let again = add(body, before: loop) else { return nil }
            steps[loop] = .fork([again, next])
            return loop
        }
        var first = next
        for _ in 0..<most {
            guard let again = add(body, before: first) else { return nil }
            first = add(.fork([again, next]))
        }
        return first
    }

    private mutating func add(_ step: Step) -> Int {
        steps.append(step)
        return steps.count - 1
    }

    private static func longestText(in syntax: PatternSyntax) -> [UInt8] {
        guard case .sequence(let parts) = syntax else { return [] }
        var texts: [[UInt8]] = [[]]
        for part in parts {
            if case .atom(.scalar(let scalar)) = part {
                texts[texts.count - 1] += scalar.utf8
            } else {
                texts.append([])
            }
        }
        return texts.max { $0.count < $1.count } ?? []
    }
}
