import EventStore

/// Something that a server asks for: to set or cancel a timer, or to run an effect.
///
/// ```swift
/// extension Orders {
///     func work(after event: Shop, _ context: Context) -> [Work<Shop>] {
///         switch event {
///         case .placed(let order, let cents):
///             [
///                 .timer("unpaid-\(order)", after: .seconds(900), send: .expire(order: order)),
///                 .effect(ChargeCard(order: order, cents: cents)),
///             ]
///         case .paid(let order): [.cancelTimer("unpaid-\(order)")]
///         default: []
///         }
///     }
/// }
/// ```
public struct Work<Event: DomainEvent>: Sendable {
    enum Request {
        case timer(key: String, due: Due, input: Event)
        case cancellation(key: String)
        case effect(any DomainEvent)
    }

    enum Due {
        case at(Timestamp)
        case after(Duration)
    }

    let request: Request

    /// Sends `input` to the bus once, at the time `due` or as soon after it as a process can.
    ///
    /// - Parameter key: Names the timer on its bus. A pending timer with the same key is replaced. It is stored as a
    ///   tag, which an erase leaves in the log, so keep personal data out of it.
    public static func timer(_ key: String, at due: Timestamp, send input: Event) -> Work {
        Work(request: .timer(key: key, due: .at(due), input: input))
    }

    /// As ``timer(_:at:send:)``, for a time that lies `delay` after `context.time`.
    public static func timer(_ key: String, after delay: Duration, send input: Event) -> Work {
        Work(request: .timer(key: key, due: .after(delay), input: input))
    }

    /// Cancels the pending timer with this key, if there is one.
    public static func cancelTimer(_ key: String) -> Work { Work(request: .cancellation(key: key)) }

    /// Records `request`, and after the commit passes it to the ``EffectHandler`` for its type.
    ///
    /// It goes to the stream of the event that it follows, unless its `eventStream` names another.
    public static func effect(_ request: some DomainEvent) -> Work { Work(request: .effect(request)) }
}
