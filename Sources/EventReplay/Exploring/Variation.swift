import EventBus
import EventStore

/// One run of an exploration. It makes each step only when the one before has been played.
///
/// That is for the sake of timers and effects. Their outcomes cannot be moved about like other inputs, or an invariant
/// would be blamed for what no bus does: a timer that fires early, twice, or after it was cancelled.
final class Variation: StepSource {
    /// What a place in the run holds.
    enum Role {
        /// An input from outside.
        case input
        /// The next timer fires, whichever that is by then.
        case timer
        /// The recorded answer to an effect, which is sent if an equal request is pending.
        case answer(to: RecordedEvent)
        /// The outcome of work that was pending before the session. It is sent once, unless the run has ended that work.
        case earlierWork(WorkID)
    }

    struct Place {
        var event: NewEvent
        var role = Role.input
        var isBare = false
    }

    let stage: Stage

    /// The steps that have been given out, with their cascades once they were played.
    private(set) var steps: [Step] = []

    private var places: ArraySlice<Place>
    private var dice: SplitMix
    private var ids: Set<String> = []
    private var pending: [WorkID: RecordedEvent] = [:]
    private var touchedWork: Set<WorkID> = []

    /// The last step's time, and how far timers have moved the clock ahead of the recorded times.
    private var now = Timestamp.range.lowerBound
    private var lead = Duration.zero

    /// - Parameter places: Their times must not run backward.
    init(_ places: [Place], on stage: Stage, dice: SplitMix) {
        self.places = places[...]
        self.stage = stage
        self.dice = dice
    }

    /// Plays until a fault, the end, or `limit` steps. `beat` is told the index of each step before it runs.
    func play(by plan: Replayer.Plan, limit: Int = .max, beat: (Int) -> Void = { _ in }) throws -> SessionFault? {
        let replayer = stage.replayer(for: self, plan: plan)
        while steps.count < limit {
            beat(steps.count)
            guard let played = try replayer.nextTurn()?.played else { break }
            steps[steps.count - 1] = played
            for event in played.events {
                guard let work = WorkID(of: event) else { continue }
                touchedWork.insert(work)
                pending[work] = replayer.servers.ledger[work]?.request == event.position ? event : nil
            }
        }
        return replayer.fault
    }

    func next() throws -> Step? {
        while let place = places.popFirst() {
            guard var event = try event(at: place) else { continue }
            now = min(max(now, (place.event.time ?? now) + lead), Timestamp.range.upperBound)
            event.time = now
            // As in a log, no id comes twice.
            if !ids.insert(event.id ?? "").inserted {
                event.id = withUnsafeBytes(of: dice.next().littleEndian) { DerivedID.uuid(from: $0) }
            }
            steps.append(
                Step(first: RecordedEvent(event, position: 0, version: 0, recorded: now), isBare: place.isBare))
            return steps.last
        }
        return nil
    }

    /// Nil if the place holds an outcome that could not come now.
    private func event(at place: Place) throws -> NewEvent? {
        switch place.role {
        case .input:
            return place.event
        case .earlierWork(let work):
            return touchedWork.contains(work) ? nil : place.event
        case .timer:
            let timers = try pending.filter(\.key.isTimer).values.map { request in
                (due: try request.data.decode(WorkEvents.Timer.self).due, request: request)
            }
            guard let timer = timers.min(by: { ($0.due, $0.request.position) < ($1.due, $1.request.position) })
            else { return nil }
            lead = max(lead, timer.due - (place.event.time ?? now))
            var input = try WorkEvents.input(of: timer.request)
            input.id = place.event.id
            input.lineage = .input
            return input
        case .answer(let recorded):
            let equals = pending.filter { $0.value.type == recorded.type && $0.value.data == recorded.data }
            guard let work = equals.min(by: { $0.value.position < $1.value.position })?.key else { return nil }
            var answer = place.event
            answer.tags.removeAll { WorkEvents.bus(inTag: $0) != nil || $0.withBytes(WorkID.init(tag:)) != nil }
            answer.tags += [WorkEvents.tag(ofBus: stage.header.stream), work.tag]
            return answer
        }
    }
}
