import EventStore
import Synchronization

/// Keeps an observer subscribed, until it is cancelled or released.
public final class ObserverToken: Sendable {
    private let observer: Observer
    private let observers: Observers

    init(_ observer: Observer, in observers: Observers) {
        self.observer = observer
        self.observers = observers
        observers.add(observer)
    }

    deinit { cancel() }

    /// Ends the subscription. A call to the observer that has begun on another thread may still finish.
    public func cancel() { observers.remove(observer) }

    /// Keeps the subscription until the current task is cancelled, and then ends it.
    public func keepUntilTaskIsCancelled() async {
        let (silence, continuation) = AsyncStream<Never>.makeStream()
        for await _ in silence {}
        continuation.finish()
        cancel()
    }
}

/// One subscription.
final class Observer: Sendable {
    /// An event of this bus, whose value is at hand, or one that was read from the log.
    enum Source {
        case sent(Message)
        case read(RecordedEvent)
    }

    /// Nil for all types.
    let types: Set<String>?
    let isCancelled = Atomic(false)
    let hear: @Sendable (Source) -> Void
    let onError: @Sendable (any Error) -> Void

    init<Event: DomainEvent>(
        types: [String]?, onError: @escaping @Sendable (any Error) -> Void,
        handler: @escaping @Sendable (Event, RecordedEvent) -> Void
    ) {
        let filter = TypedFilter<Event>(types.map(Query.types) ?? .all)
        let names = Event.schema.names
        self.types = types.map { Set($0.flatMap(names.storedTypes(meaning:)) + names.wildcardTypes) }
        self.onError = onError
        let codec = EventCodec<Event>()
        hear = { source in
            do {
                switch source {
                case .sent(let message):
                    if codec.schema.hasSplits, message.record.hasContent {
                        for event in try filter.events(in: message.record) { handler(event, message.record) }
                    } else if let event = try message.decoded(using: codec)?.value {
                        handler(event, message.record)
                    }
                case .read(let record):
                    for event in try filter.events(in: record) { handler(event, record) }
                }
            } catch {
                onError(error)
            }
        }
    }
}

/// A bus's observers, filed by event type, so that an event costs nothing for those who wait for others.
final class Observers: Sendable {
    private let byType = Guarded<[String?: [Observer]]>([:])

    var isEmpty: Bool { byType.withLock { $0.isEmpty } }

    func add(_ observer: Observer) {
        byType.withLock { byType in
            for key in Self.keys(of: observer) { byType[key, default: []].append(observer) }
        }
    }

    func remove(_ observer: Observer) {
        guard !observer.isCancelled.exchange(true, ordering: .relaxed) else { return }
        byType.withLock { byType in
            for key in Self.keys(of: observer) {
                byType[key]?.removeAll { $0 === observer }
                if byType[key]?.isEmpty == true { byType[key] = nil }
            }
        }
    }

    /// Calls the observers outside the lock, so that they may subscribe and cancel.
    func announce(_ source: Observer.Source, ofType type: String) {
        let listeners = byType.withLock { ($0[type] ?? []) + ($0[nil] ?? []) }
        for observer in listeners where !observer.isCancelled.load(ordering: .relaxed) { observer.hear(source) }
    }

    /// Tells each observer once that it may have missed events.
    func report(_ error: any Error) {
        var told: Set<ObjectIdentifier> = []
        for observer in byType.withLock({ $0.values.flatMap { $0 } }) {
            if told.insert(ObjectIdentifier(observer)).inserted { observer.onError(error) }
        }
    }

    private static func keys(of observer: Observer) -> [String?] {
        observer.types.map(Array.init) ?? [nil]
    }
}
