import EventStore

/// The steps that a page shows. A browser cannot hold all of a long session, so that is cut to where the trouble is.
struct PageWindow {
    private static let stepLimit = 20_000
    private static let stepsAfterDivergence = 2000

    /// By their indexes in the session.
    let steps: Range<Int>

    /// Ends a little after a divergence, and otherwise where the replay ended.
    init(around outcome: Replay) {
        let end = outcome.stepCount + (outcome.divergence?.inputPosition == nil ? 0 : Self.stepsAfterDivergence)
        steps = max(0, end - Self.stepLimit)..<max(end, Self.stepLimit)
    }

    /// The recorded steps in the window.
    func read(from session: Session) throws -> [Step] {
        let source = try session.open()
        var found: [Step] = []
        var index: Int = 0
        while index < steps.upperBound, let step = try source.next() {
            if steps.contains(index) { found.append(step) }
            index += 1
        }
        return found
    }
}
