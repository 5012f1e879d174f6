import EventFormats
import EventStore
import EventStoreCommandLine

extension LoadReport {
    /// Where the load's events are, when they happened, and how to take them back. Nil if it stored nothing.
    func extent(_ arguments: Arguments) -> String? {
        guard let positions else { return nil }
        let first = positions.lowerBound
        let last = positions.upperBound
        var text = "The load is at " + (first == last ? "position \(first)" : "positions \(first) to \(last)")
        if let times { text += "; its times run from \(times.lowerBound) to \(times.upperBound)" }
        guard !isInterleaved else {
            return text
                + ".\nOther writers' events lie between its batches, and retracting that range would take them too."
        }
        // Nothing can be taken out of a shared log.
        guard (try? arguments.cluster()) == nil else { return text + "." }
        let store = arguments.value(.store).map { " --store " + $0.quotedForShell } ?? ""
        return text + ".\nTo take it back: todolog retract --after \(first - 1) --through \(last)\(store)"
    }
}
