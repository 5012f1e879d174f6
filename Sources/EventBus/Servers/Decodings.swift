/// One event as each event type reads it, so that servers that share a type share the decoding.
///
/// Values are passed around in their box. In code that is generic over the event, an `Event?` costs a look-up of
/// type metadata at every call, and an optional class reference does not.
struct Decodings {
    private var first: Decoding?

    /// The event as an `Event`, or nil if its type is not one of `Event`'s. Only the first call runs `decode`.
    @inline(__always)
    mutating func value<Event>(as _: Event.Type, decode: () throws -> Decoded<Event>?) rethrows -> Decoded<Event>? {
        var candidate = first
        while let decoding = candidate {
            if decoding.eventType == ObjectIdentifier(Event.self) {
                return decoding.isKnown ? unsafeDowncast(decoding, to: Decoded<Event>.self) : nil
            }
            candidate = decoding.next
        }
        let decoded = try decode()
        add(decoded ?? Decoding(eventType: ObjectIdentifier(Event.self), isKnown: false))
        return decoded
    }

    mutating func add(_ decoding: Decoding) {
        decoding.next = first
        first = decoding
    }
}

/// What one event type makes of an event.
class Decoding {
    @exclusivity(unchecked) fileprivate final var next: Decoding?
    fileprivate final let eventType: ObjectIdentifier
    fileprivate final let isKnown: Bool

    fileprivate init(eventType: ObjectIdentifier, isKnown: Bool) {
        self.eventType = eventType
        self.isKnown = isKnown
    }
}

final class Decoded<Event>: Decoding {
    let value: Event

    init(_ value: Event) {
        self.value = value
        super.init(eventType: ObjectIdentifier(Event.self), isKnown: true)
    }
}
