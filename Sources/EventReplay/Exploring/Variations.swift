import EventBus
import EventStore

/// Sequences of inputs that nobody recorded, but that somebody could have sent. Each follows from the seed and its run.
///
/// Every value in them comes from a recorded input, so an invariant is never blamed for data that no user could send.
struct Variations {
    private struct Input {
        /// With only the tags that its sender added, since the servers add its own.
        var event: NewEvent
        var role = Variation.Role.input
        var isBare = false

        /// Whether it is in the bus's own stream, which each session may name otherwise.
        var isInOwnStream: Bool

        /// The plain values in its data. Empty if they must not change.
        var values: [JSONSite] = []

        /// Takes what the app's types made of the event.
        mutating func take(_ read: NewEvent) {
            if read.stream != event.stream { isInOwnStream = false }
            event.type = read.type
            event.schemaVersion = read.schemaVersion
            event.data = read.data
            event.stream = read.stream
            values = read.data.sites(at: []).filter { $0.kind != .key }
        }
    }

    private struct Recording {
        let stage: Stage

        /// A recorded loop's start, which every variation of it needs.
        var opening: [Input] = []
        var inputs: [Input] = []
    }

    private enum Change: CaseIterable { case drop, repeating, swap, splice, exchange, share, wait }

    private let seed: UInt64
    private let reader: EventReader
    private let recordings: [Recording]

    /// Every recorded value once, by the name of its field and by its kind alone.
    private var valuesByField: [String: [String]] = [:]
    private var valuesByKind: [JSONSite.Kind: [String]] = [:]

    init(of sessions: [Session], on servers: [any Server], seed: UInt64) throws {
        self.seed = seed
        let reader = EventReader(servers)
        self.reader = reader
        recordings = try sessions.map { try Self.recording(of: $0, on: servers, reader: reader) }
            .filter { !$0.inputs.isEmpty }
        guard !recordings.isEmpty else {
            throw EventStoreError(
                .invalidInput, "The sessions hold no input for these servers, so there is nothing to vary.")
        }
        var seen: Set<[String]> = []
        for site in recordings.lazy.flatMap(\.inputs).flatMap(\.values)
        where seen.insert([site.field, site.text]).inserted {
            valuesByField[site.field, default: []].append(site.text)
            valuesByKind[site.kind, default: []].append(site.text)
        }
    }

    private static func recording(of session: Session, on servers: [any Server], reader: EventReader) throws
        -> Recording
    {
        var recording = Recording(stage: try Stage(session.header, servers: servers))
        var requests: [WorkID: RecordedEvent] = [:]
        for step in try session.steps() {
            defer { for event in step.responses { WorkID(of: event).map { requests[$0] = event } } }
            let record = step.first
            guard recording.stage.streams.contains(record.stream), !record.role.isFromServer, !record.isErased,
                !WorkEvents.isProgress(record.type), record.type != WorkEvents.discarded
            else { continue }
            var input = Input(
                event: NewEvent(copying: record), isBare: step.isBare,
                isInOwnStream: record.stream == session.header.stream)
            if record.type == LoopEntry.started {
                if recording.opening.isEmpty, recording.inputs.isEmpty { recording.opening = [input] }
                continue
            }
            if let work = step.work {
                input.role = requests[work].map { work.isTimer ? .timer : .answer(to: $0) } ?? .earlierWork(work)
            } else if record.role == .input || step.isBare, let read = try? reader.read(input.event) {
                input.take(read)
                input.event.tags = record.tags.filter { !read.tags.contains($0) }
            }
            recording.inputs.append(input)
        }
        return recording
    }

    /// One run, not yet played.
    subscript(run: Int) -> Variation {
        var mixer = SplitMix(state: seed)
        var dice = SplitMix(state: mixer.next() ^ UInt64(run) &* 0xD1B5_4A32_D192_ED03)
        let recording = dice.pick(recordings)
        var inputs = excerpt(of: recording.inputs, dice: &dice)
        for _ in 0...dice.below(4 + inputs.count / 2) {
            apply(dice.pick(Change.allCases), to: &inputs, dice: &dice)
        }
        let places = places(of: recording.opening + inputs, in: recording.stage.header.stream)
        return Variation(places, on: recording.stage, dice: dice)
    }

    /// Most runs are short, because in a short one the changes meet each other. A few reach as deep as the recording.
    private func excerpt(of inputs: [Input], dice: inout SplitMix) -> [Input] {
        var inputs = inputs
        if dice.below(3) == 0, case let values = dice.pick(inputs).values.filter(\.isText), !values.isEmpty {
            let subject = dice.pick(values).text
            inputs = inputs.filter { $0.values.isEmpty || $0.values.contains { $0.text == subject } }
        }
        let length = min(inputs.count, dice.below(32) == 0 ? 5000 : 4 << dice.below(6))
        let start = dice.below(2) == 0 ? 0 : dice.below(inputs.count - length + 1)
        return Array(inputs[start..<start + length])
    }

    private func apply(_ change: Change, to inputs: inout [Input], dice: inout SplitMix) {
        func stretch(of inputs: [Input]) -> Range<Int> {
            let start = dice.below(inputs.count)
            return start..<min(inputs.count, start + 1 + dice.below(2) * dice.below(4))
        }
        let part = stretch(of: inputs)
        let other = dice.below(inputs.count)
        switch change {
        case .drop:
            if part.count < inputs.count { inputs.removeSubrange(part) }
        case .repeating:
            let copies = (0...dice.below(2) * dice.below(6)).flatMap { _ in inputs[part] }
            inputs.insert(contentsOf: copies, at: dice.below(2) == 0 ? part.upperBound : other)
        case .swap:
            inputs.swapAt(part.lowerBound, other)
        case .splice:
            let source = dice.pick(recordings).inputs
            // Work that was pending before another session is not pending before this one.
            let spliced = source[stretch(of: source)].filter { if case .earlierWork = $0.role { false } else { true } }
            inputs.insert(contentsOf: spliced, at: dice.below(inputs.count + 1))
        case .wait:
            // The user hesitates until a timer fires, even one that fired in no recording.
            inputs.insert(Input(event: inputs[other].event, role: .timer, isInOwnStream: true), at: other + 1)
        case .exchange:
            // One input takes a value from any recorded one, mostly from a field of the same name.
            guard !inputs[other].values.isEmpty else { return }
            let index = dice.below(inputs[other].values.count)
            let site = inputs[other].values[index]
            let pool = dice.below(4) == 0 ? valuesByKind[site.kind] : valuesByField[site.field]
            set(valueAt: index, of: &inputs[other], to: dice.pick(pool ?? [site.text]))
        case .share:
            // Neighbours take a value from another input of this run, so that they come to be about the same thing.
            guard !inputs[other].values.isEmpty else { return }
            let site = dice.pick(inputs[other].values)
            for target in part {
                let fitting = inputs[target].values.indices.filter { inputs[target].values[$0].kind == site.kind }
                let namesakes = fitting.filter { inputs[target].values[$0].field == site.field }
                guard !fitting.isEmpty else { continue }
                set(valueAt: dice.pick(namesakes.isEmpty ? fitting : namesakes), of: &inputs[target], to: site.text)
            }
        }
    }

    /// Leaves the input alone if its type refuses the value.
    private func set(valueAt index: Int, of input: inout Input, to text: String) {
        var event = input.event
        var count = 0
        event.data = event.data.rewriting(at: []) { site in
            guard site.kind != .key else { return nil }
            count += 1
            return count - 1 == index ? text : nil
        }
        if let read = try? reader.read(event) { input.take(read) }
    }

    /// The inputs get the recorded times in order, so that time never runs backward.
    private func places(of inputs: [Input], in stream: String) -> [Variation.Place] {
        zip(inputs, inputs.compactMap(\.event.time).sorted()).map { input, time in
            var event = input.event
            event.time = time
            if input.isInOwnStream { event.stream = stream }
            return Variation.Place(event: event, role: input.role, isBare: input.isBare)
        }
    }
}

extension JSONSite {
    /// Values are alike if their fields have one name, in whatever event, and they are of one kind.
    fileprivate var field: String { "\(kind) \(path.last ?? "")" }
}
