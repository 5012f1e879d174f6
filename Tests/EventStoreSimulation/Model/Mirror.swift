import EventStore

/// A copy of part of a log that is kept elsewhere, and learns of the log only through its change feed.
struct Mirror {
    let selection: Selection
    private(set) var checkpoint: Checkpoint?
    /// The first position that the log had when the copy began.
    private(set) var first = 1
    /// The events that have their data, in order.
    private(set) var events: [RecordedEvent] = []

    /// The positions of pruned events whose personal values have been forgotten since they were copied.
    private var blanked: Set<Int> = []

    init(of selection: Selection) { self.selection = selection }

    var secrets: Secrets {
        var secrets = events.reduce(into: Secrets()) { $0.apply(AnyEvent(), $1) }
        for index in events.indices where blanked.contains(events[index].position) {
            secrets.people[index] = secrets.people[index].map { Personal(forgotten: $0.subject) }
        }
        return secrets
    }

    mutating func take(_ change: Change, firstPosition: Int) {
        if change.startsOver || checkpoint == nil {
            (events, first) = ([], change.lacksPrunedEvents ? firstPosition : 1)
        }
        events.removeAll { event in
            change.removed.contains { $0.contains(event.position) }
                || change.prunedErasures.contains {
                    $0.stream == event.stream || $0.tag.map(event.tags.contains) == true
                }
        }
        for event in events where event.person.map({ change.forgotten.contains($0.subject) }) == true {
            blanked.insert(event.position)
        }
        events = (events + change.events.filter { !$0.isErased }).sorted { $0.position < $1.position }
        // A real copy stores it as text.
        checkpoint = Checkpoint(change.checkpoint.description)
    }
}
