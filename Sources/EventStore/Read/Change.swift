/// What has happened to a log since a checkpoint: all that a copy kept elsewhere must learn to stay right.
///
/// Deal with its parts in this order: `startsOver`, `removed`, `prunedErasures`, `forgotten`, `events`, `checkpoint`.
public struct Change: Sendable {
    /// An erase, by the stream or the tag that it named.
    public struct Erased: Hashable, Sendable {
        /// Nil if it named a tag.
        public let stream: String?
        /// Nil if it named a stream.
        public let tag: String?
        /// Whether it also took the rest of each cascade that has such an event, whatever their streams and tags.
        public let includesCascades: Bool
        /// If there are any, it only set these to null. Each is a dotted path that begins with `data` or `metadata`.
        public let fields: [String]

        package init(stream: String?, tag: String?, includesCascades: Bool, fields: [String]) {
            self.stream = stream
            self.tag = tag
            self.includesCascades = includesCascades
            self.fields = fields
        }
    }

    /// The checkpoint is of another log, another query or another history, as after a restore from a backup. Empty the
    /// copy: the events start from the beginning.
    public internal(set) var startsOver = false

    /// The events start from the beginning, and some that matched may have been pruned. The copy will lack those.
    public internal(set) var lacksPrunedEvents = false

    /// Positions up to the old checkpoint that have since been erased, retracted or lost to a repair, in order. So are those
    /// that have lost only some values, and these come again among the `events`.
    ///
    /// Some may be of events that never matched. An erased event still reads, without its data, and the others do not.
    /// Pruning removes nothing from a copy.
    public internal(set) var removed: [ClosedRange<Int>] = []

    /// Erases that also concern pruned events, whose positions the log no longer knows. A copy that still holds such
    /// events must find them by their stream or tag.
    public internal(set) var prunedErasures: [Erased] = []

    /// The subjects that have been forgotten, if pruned events may have had values about them. A copy that still holds such
    /// events must find those values by their subject.
    public internal(set) var forgotten: [String] = []
    /// The next matching events, oldest first. They end where a commit ends, after about 16,000 or 8 MB at most.
    public internal(set) var events: [RecordedEvent] = []

    /// Where to go on from.
    public internal(set) var checkpoint: Checkpoint

    /// Whether the log held nothing more when this was read.
    public internal(set) var isCaughtUp = true

    /// Whether there is nothing to do but to store the checkpoint.
    public var isEmpty: Bool {
        !startsOver && removed.isEmpty && prunedErasures.isEmpty && forgotten.isEmpty && events.isEmpty
    }
}
