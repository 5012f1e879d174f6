import EventStore

/// Refuses copied cascades that would follow inputs which their source never had.
///
/// A copied cascade is not run again. Its answers were worked out without those inputs, and would undo what they did.
struct ForkGuard {
    /// For each stream, where the store has the last input that the load has repeated.
    private var lastInCommon: [String: Int] = [:]
    /// The streams that the load has begun to add to.
    var continued: Set<String> = []

    /// Returns the streams that the batch begins to add to. It may be called again for the same batch.
    mutating func check(_ batch: InputBatch, _ verdicts: [Verdict], in view: LogView) throws -> Set<String> {
        var begun: Set<String> = []
        for (index, version) in batch.copiedInputs {
            let stream = batch.events.stream(at: index).text
            guard !continued.contains(stream), !begun.contains(stream) else { continue }
            if case .duplicate(let position?) = verdicts[index] { lastInCommon[stream] = position }
            guard verdicts[index] == .fresh else { continue }
            begun.insert(stream)

            // A copy of only the latest events has none in common, and then the versions have to tell.
            if lastInCommon[stream] == nil, try view.version(of: stream) == version - 1 { continue }
            guard let own = try view.firstInput(in: stream, after: lastInCommon[stream] ?? 0) else { continue }
            let message =
                "The stream \(stream.debugDescription) has gone its own way here, from position \(own). The copied answers were given "
                + "without those inputs, and could undo them. To merge two stores, `sync` both with one shared log."
            throw InputProblem(
                "\(message)", at: batch.place(ofEvent: index), refusal: EventStoreError(.conflict, message))
        }
        return begun
    }
}

extension LogView {
    fileprivate func firstInput(in stream: String, after position: Int) throws -> Int? {
        var scan = scan(.stream(stream).after(position), payloads: false)
        while let run = try scan.next() {
            if let input = run.first(where: { $0.role == .input }) { return input.position }
        }
        return nil
    }
}
