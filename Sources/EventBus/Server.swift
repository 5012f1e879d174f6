import EventStore

/// A projection that can also answer. Servers know the bus and never each other.
///
/// ```swift
/// struct Teller: Server {
///     var cents = 0
///
///     mutating func apply(_ event: Bank, _ record: RecordedEvent) {
///         if case .withdrew(let amount) = event { cents -= amount }
///     }
///
///     func respond(to event: Bank, _ context: Context) -> [Bank] {
///         guard case .requestWithdrawal(let amount) = event else { return [] }
///         return [amount <= cents ? .withdrew(cents: amount) : .declined(.insufficientFunds)]
///     }
/// }
/// ```
///
/// Both methods must be pure: take the time and new ids from the ``Context``, and leave side effects to observers
/// and to the effects of a ``SchedulingServer``.
/// Change state on responses rather than on requests, so that changing a rule never rewrites the past.
///
/// `filter` narrows what `apply` sees, and with that what a rebuild reads. `respond` hears every event on the bus.
public protocol Server: Projection {
    /// Returns the events that answer `event`. Every server has applied `event` by now.
    func respond(to event: Event, _ context: Context) -> [Event]
}

/// What a server may know about the event that it answers. A replay gives it the same values again.
public struct Context: Sendable {
    /// When the input that began the cascade happened. Use it in place of the system's clock.
    public let time: Timestamp

    /// The id of the input that began the cascade.
    public let request: String

    /// The event's place in its cascade, where the input is 0.
    let ordinal: Int

    /// The input's stream, unless that is the bus's own.
    private let entityStream: String?

    /// Makes the context of an input, to call ``Server/respond(to:_:)`` from a test.
    public init(time: Timestamp, request: String) {
        self.init(time: time, request: request, ordinal: 0, entityStream: nil)
    }

    package init(time: Timestamp, request: String, ordinal: Int, entityStream: String?) {
        self.time = time
        self.request = request
        self.ordinal = ordinal
        self.entityStream = entityStream
    }

    /// The id of the event being answered.
    public var id: String { EventID.derived(from: request, ordinal: ordinal) }

    /// Returns a UUID that follows from the id of the event being answered.
    ///
    /// The same `number` gives the same UUID, so pass another for each further thing that one answer creates.
    public func newID(_ number: Int = 0) -> String {
        // Recorded sessions hold these ids, so the derivation can never change.
        let seed = UInt64(truncatingIfNeeded: number) &* 2
        // An id is unique only within its stream, and the inputs of one bus may be in many.
        return (entityStream.map { "\($0)\0\(id)" } ?? id).withBytes { DerivedID.uuid(from: $0, seed: seed) }
    }
}

/// Ids that follow from content alone.
package enum DerivedID {
    /// A version 8 UUID, which RFC 9562 leaves to the application, made of two hashes of `content`.
    package static func uuid(from content: Bytes, seed: UInt64 = 0) -> String {
        let high = XXHash.hash(content, seed: seed) & ~0xF000 | 0x8000
        let low = XXHash.hash(content, seed: seed &+ 1) >> 2 | 1 << 63
        return String(unsafeUninitializedCapacity: 36) { text in
            var length = 0
            for digit in 0..<32 {
                if digit == 8 || digit == 12 || digit == 16 || digit == 20 {
                    text[length] = UInt8(ascii: "-")
                    length += 1
                }
                let nibble = UInt8((digit < 16 ? high : low) >> UInt64(60 - digit % 16 * 4) & 0xF)
                text[length] = nibble + (nibble < 10 ? UInt8(ascii: "0") : UInt8(ascii: "a") - 10)
                length += 1
            }
            return length
        }
    }
}
