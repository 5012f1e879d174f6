import EventStoreBase
import Synchronization

/// Carries messages between loops that know nothing of each other.
///
///     let signedOut = Gear<String>()
///     account.driving(signedOut) { event, state in event == .signOut ? state.user : nil }
///     basket.driven(by: signedOut) { user in .empty(of: user) }
///
/// A message reaches every loop that is attached when it is sent, including those that have yet to start. A gear
/// keeps no loop alive, and any thread may use it.
public final class Gear<Message: Sendable>: Sendable {
    private let receivers = Guarded<[(id: Int, receive: @Sendable (Message) -> Void)]>([])
    private let lastID = Atomic(0)

    /// Makes a gear with no loops attached.
    public init() {}

    /// Hands a message to the attached loops, in the order in which they were attached.
    public func send(_ message: Message) {
        for receiver in receivers.withLock({ $0 }) { receiver.receive(message) }
    }

    /// Returns a function that detaches the receiver again.
    fileprivate func attach(_ receive: @escaping @Sendable (Message) -> Void) -> @Sendable () -> Void {
        let id = lastID.add(1, ordering: .relaxed).newValue
        receivers.withLock { $0.append((id, receive)) }
        return { [weak self] in self?.receivers.withLock { $0.removeAll { $0.id == id } } }
    }
}

extension Loop {
    /// After each reduction, sends the gear whatever message `select` makes of the event and the new state.
    @discardableResult
    public func driving<Message>(_ gear: Gear<Message>, _ select: @escaping @Sendable (Event, State) -> Message?)
        -> Self
    {
        onEvent { event, state in
            if let message = select(event, state) { gear.send(message) }
        }
    }

    /// Takes the gear's messages as events, apart from those that `translate` turns into `nil`.
    @discardableResult
    public func driven<Message>(by gear: Gear<Message>, _ translate: @escaping @Sendable (Message) -> Event?) -> Self {
        let detach = gear.attach { [weak self] message in
            if let event = translate(message) { self?.send(event) }
        }
        observe(LoopObserver(reduced: { _, _ in }, stopped: detach))
        return self
    }
}
