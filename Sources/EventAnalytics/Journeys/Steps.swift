import EventFormats
import EventStore

/// The steps of one question. It says what to label events with, and which steps each label fills.
struct Steps: Sendable {
    private let patterns: [StepPattern]

    init(_ texts: [String], in analysis: Analysis) throws {
        patterns = try texts.map { try StepPattern($0, in: analysis) }
    }

    var count: Int { patterns.count }

    /// No event of another type fills a step.
    var types: [String] { patterns.flatMap(\.types) }

    /// An event's type, and then the outcome of every step's tests. A question's labels end with these.
    var parts: [KeyPart] { [.field(.type)] + patterns.flatMap(\.tests).map(KeyPart.test) }

    /// The labels of a question, which are its keys and then `parts`.
    func sort(_ labels: KeyTable, keyCount: Int) -> (groups: LabelGroups, fits: StepFits) {
        var fits = StepFits(stepCount: count)
        let groups = LabelGroups(labels, keyCount: keyCount) { label in
            let type = label[label.startIndex].text
            var outcomes = label.dropFirst()
            for step in patterns {
                let passes = outcomes.prefix(step.tests.count).allSatisfy { $0.integer == 1 }
                fits.append(passes && step.types.contains { type.elementsEqual($0.utf8) })
                outcomes.removeFirst(step.tests.count)
            }
        }
        return (groups, fits)
    }

    /// A mistyped or filtered step would otherwise look like one that nobody takes.
    ///
    /// - Parameters:
    ///   - hasActors: Whether some actor had an event that fits a step.
    ///   - refusesUnknown: Whether a type that the log has never had is an error, unless the analysis allows it.
    func review(
        _ fits: StepFits, hasActors: (_ step: Int) -> Bool, of actor: String, refusesUnknown: Bool,
        in selection: Selection
    ) throws {
        for (index, step) in patterns.enumerated() where !hasActors(index) {
            if fits.hasLabel(for: index) {
                selection.warn(.stepWithoutActors, "no event that fits '\(step.text)' has an actor in \(actor)")
            } else {
                try selection.reportEmptyStep(step.text, type: step.type, refusesUnknown: refusesUnknown)
            }
        }
    }
}

/// Which steps the events of each label fill.
struct StepFits: Sendable {
    let stepCount: Int
    /// At a label times the number of steps, plus a step.
    private var cells: [UInt8] = []

    init(stepCount: Int) { self.stepCount = stepCount }

    fileprivate mutating func append(_ fits: Bool) { cells.append(fits ? 1 : 0) }

    /// 1 if it fits, and otherwise 0. As a `Bool`, the compiler would branch on it.
    @inline(__always) subscript(label: UInt32, step: Int) -> UInt8 { cells[Int(label) &* stepCount &+ step] }

    func hasLabel(for step: Int) -> Bool {
        stride(from: step, to: cells.count, by: stepCount).contains { cells[$0] == 1 }
    }
}

extension Selection {
    /// Says why no selected event fills a step.
    func reportEmptyStep(_ step: String, type: String, refusesUnknown: Bool) throws {
        let view = analysis.view
        guard view.position > 0 else { return }
        let known = try analysis.typesInLog()
        let name = upcasts.latestName(of: type)
        if try StepPattern.types(meaning: type, in: analysis).contains(where: known.contains) {
            return warn(
                .emptyStep, "the log has events of the type '\(type)', but none that is selected fits '\(step)'")
        }
        let hint = Suggestion.closest(to: type, among: known).map { "; did you mean \($0)?" } ?? ""
        var warning = AnalysisWarning(kind: .emptyStep, message: "no event has the type '\(type)'\(hint)")
        let wasPruned = try view.knowsPrunedNames && view.mayHavePruned(upcasts.renaming(.types(name)))
        warning.isOfUnknownStep = try !wasPruned && !upcasts.declares(name) && !view.declares(type: name)
        guard warning.isOfUnknownStep, refusesUnknown, !analysis.allowsUnknownSteps else { return warn(warning) }
        throw warning.asError
    }
}

extension AnalysisWarning {
    /// For one about an unknown step.
    package var asError: EventStoreError {
        EventStoreError(
            .invalidInput, "A step is unknown: \(message)\(message.hasSuffix("?") ? "" : ".")",
            remedy: .allowUnknownSteps)
    }
}
