import EventStore

/// Tells a bus's observers of each event once, in the order of the log.
///
/// On a replica, a sync moves the waiting events. So those are remembered by their ids until they are confirmed.
struct Herald {
    private struct Name: Hashable {
        let stream: String
        let id: String

        init(_ record: RecordedEvent) {
            stream = record.stream
            id = record.id
        }
    }

    private let store: Store
    private let streams: BusStreams
    private let observers: Observers

    /// Observers have been told of every confirmed event up to this position.
    private var confirmed = 0
    /// And of every waiting one up to here, unless a sync has moved those since.
    private var waiting: Checkpoint?
    /// The waiting events that they have been told of. An input stands for its cascade.
    private var told: Set<Name> = []

    /// Observers hear nothing of what the log holds now.
    init(of core: BlockingBus, to observers: Observers) throws {
        store = core.store
        streams = core.servers.streams
        self.observers = observers
        let position = try core.catchUp()
        confirmed = min(core.servers.confirmedPosition, position)
        if core.isOnReplica { try announceOnReplica() }
    }

    /// Tells of what other writers have committed, through this position or on a replica through its end.
    mutating func announceOthers(through end: Int, isReplica: Bool) throws {
        guard !isReplica else { return try announceOnReplica() }
        if end > confirmed, !observers.isEmpty {
            let feed = Feed(streams.cover.after(confirmed).through(end), of: store, follows: false)
            while let run = try feed.next() {
                for record in run where streams.contains(record.streamBytes) {
                    observers.announce(.read(record), ofType: record.type)
                }
                confirmed = feed.position
            }
        }
        confirmed = end
    }

    mutating func announce(_ commit: BlockingBus.Commit<[Message]>) {
        do {
            if let stretch = commit.stretch {
                told.formUnion(commit.outcomes.map { Name($0.value[0].record) })
                if stretch.start != waiting || stretch.confirmedPosition != confirmed {
                    try announceOnReplica()
                } else {
                    waiting = stretch.end
                }
            } else {
                defer { confirmed = commit.receipt.position }
                try announceOthers(through: commit.start, isReplica: false)
            }
        } catch {
            // The send itself is durable and must succeed.
            observers.report(error)
        }
        for message in commit.outcomes.lazy.flatMap(\.value) {
            observers.announce(.sent(message), ofType: message.event.type)
        }
    }

    private mutating func announceOnReplica() throws {
        try store.read { view in
            try announceNew(in: view.confirmed, after: confirmed)
            confirmed = view.confirmedPosition
            let goesOn = try waiting.map { try view.news(matching: .all.through(0), since: $0) == nil } ?? false
            try announceNew(in: view, after: max(confirmed, goesOn ? waiting?.position ?? 0 : 0))
            waiting = try view.checkpointInHandle
            if view.position == confirmed { told = [] }
        }
    }

    private mutating func announceNew(in view: LogView, after start: Int) throws {
        let isConfirmed = view.position == view.confirmedPosition
        guard !isConfirmed || !observers.isEmpty || !told.isEmpty else { return }
        let isHeard = !observers.isEmpty
        var scan = view.scan(streams.cover.after(start), payloads: isHeard)
        var isNew = true
        while let run = try scan.next() {
            for record in run where streams.contains(record.streamBytes) {
                if record.ordinal == 0 {
                    isNew = isConfirmed ? told.remove(Name(record)) == nil : told.insert(Name(record)).inserted
                }
                if isNew, isHeard { observers.announce(.read(record), ofType: record.type) }
            }
            if isConfirmed, let last = run.last { confirmed = last.position }
        }
    }
}
