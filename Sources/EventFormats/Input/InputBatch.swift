import EventStore

/// The events for one commit.
///
/// Sendable because it has one owner at a time: the reader fills it, then hands it over for good.
package final class InputBatch: @unchecked Sendable {
    package struct Place: CustomStringConvertible {
        package var file: String
        package var line: Int

        package var description: String { "\(file), line \(line)" }
    }

    package let events = EventBatch()
    /// The events that servers must answer, by index, in order, and where a file had them.
    package internal(set) var requests: [(index: Int, place: Place?)] = []
    /// How many events no server sent.
    @exclusivity(unchecked) package internal(set) var inputCount = 0
    /// Where the last event began.
    package internal(set) var end = Place(file: "", line: 0)

    package init() {}

    package func removeAll() {
        events.removeAll()
        requests.removeAll(keepingCapacity: true)
        inputCount = 0
    }
}

/// What a load did that its user may not expect.
package struct ImportReport: Sendable {
    package internal(set) var rows = 0
    package internal(set) var defaultTimes = 0
    package internal(set) var defaultStreams = 0
    /// Such as a skipped title.
    package internal(set) var notes: [String] = []
    /// Signs that the input was not read as its user meant.
    package internal(set) var warnings: [String] = []
}
