import EventBus
import EventStore

/// An input with its cascade, or a plain event alone. Sessions are read, replayed and shrunk a step at a time.
package struct Step: Sendable {
    /// The input. A bare request has position 0 until a replay gives it one.
    package var first: RecordedEvent
    package var responses: [RecordedEvent] = []

    /// Whether nothing is known of what `first` set off, so that there is nothing to compare with.
    var isBare = false

    /// The most that the steps in memory may take.
    static var memoryLimit: Int { 1 << 30 }

    /// About how much memory it takes.
    var footprint: Int { responses.reduce(first.footprint) { $0 + $1.footprint } }

    package var events: [RecordedEvent] { [first] + responses }
    var last: RecordedEvent { responses.last ?? first }

    /// The timer or effect that this input is the outcome of, or tells the progress of.
    var work: WorkID? { first.role == .input ? WorkID(of: first) : nil }
    var hasErasedEvent: Bool { first.isErased || responses.contains(where: \.isErased) }

    /// Those whose personal values its events have lost.
    var blankSubjects: Set<String> { responses.reduce(into: first.blankSubjects) { $0.formUnion($1.blankSubjects) } }
}

/// One pass over a session.
protocol StepSource: AnyObject {
    func next() throws -> Step?

    /// Ends the pass early. Throws if the rest shows that the session was not whole.
    func abandon() throws
}

extension StepSource {
    func abandon() {}
}

final class StepList: StepSource {
    private var rest: ArraySlice<Step>

    init(_ steps: [Step]) { rest = steps[...] }

    func next() -> Step? { rest.popFirst() }
}

/// Gathers events, in the order of the log, into steps.
struct StepAssembler {
    private var open: Step?

    /// Returns the step that `event` shows to be over, if any.
    ///
    /// A response whose input was lost to damage becomes a step of its own.
    mutating func add(_ event: RecordedEvent) -> Step? {
        if event.role.isFromServer, let input = open?.first, input.role == .input,
            input.position == event.position - event.ordinal || input.id == event.request
        {
            open?.responses.append(event)
            return nil
        }
        let finished = open.take()
        open = Step(first: event)
        return finished
    }

    mutating func finish() -> Step? { open.take() }
}

extension RecordedEvent {
    /// About how much memory it takes by itself, as one that was read from a line does.
    var footprint: Int { 900 + dataBytes.count + metadataBytes.count + 64 * tagCount }

    fileprivate var blankSubjects: Set<String> {
        withExtendedLifetime(self) { Blanking.mayHoldPersonalValues(dataBytes) ? data.blankSubjects : [] }
    }
}
