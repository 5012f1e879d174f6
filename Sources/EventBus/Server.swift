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
/// Its methods must be pure: take the time and new ids from the `Context`, and leave side effects to observers
/// and to the effects that ``work(after:_:)`` asks for.
/// Change state on responses rather than on requests, so that changing a rule never rewrites the past.
///
/// `filter` narrows what `apply` sees, and with that what a rebuild reads. `respond` hears every event on the bus.
public protocol Server: Projection {
    /// Returns the events that answer `event`. Every server has applied `event` by now.
    func respond(to event: Event, _ context: Context) -> [Event]

    /// Returns the timers and effects that `event` calls for. It hears every event that ``respond(to:_:)`` hears. By default
    /// there are none.
    ///
    /// What it asks for is recorded with the cascade, and is done while some process is in ``Bus/runWork(effects:)``. The
    /// outcome comes back as a new input.
    func work(after event: Event, _ context: Context) -> [Work<Event>]

    /// Returns the whole state as bytes, for a snapshot. By default they are its JSON.
    ///
    /// Write this and ``init(packed:)`` for a state that is too large to decode at every start. In a debug build, a bus
    /// unpacks what it has packed, and saves no snapshot but reports a diagnostic unless that gives the same state.
    func packed() throws -> [UInt8]

    /// Reads what ``packed()`` returned. If this throws, the state is made again from the log.
    init(packed bytes: [UInt8]) throws
}

extension Server {
    /// None.
    public func work(after event: Event, _ context: Context) -> [Work<Event>] { [] }

    /// Its JSON. Throws unless that decodes as the same state.
    public func packed() throws -> [UInt8] { try StateCoding.encodeFaithfully(self).bytes }

    /// Decodes JSON.
    public init(packed bytes: [UInt8]) throws {
        let json = try bytes.withUnsafeBytes { JSON(try JSONScanner.validate($0)) }
        self = try json.bytes.withUnsafeBytes { try StateCoding.decode(Self.self, from: $0) }
    }
}

extension Context {
    /// The id of the event being answered.
    public var id: String { EventID.derived(from: request, ordinal: ordinal) }

    /// Returns a UUID that follows from the id of the event being answered.
    ///
    /// The same `number` gives the same UUID, so pass another for each further thing that one answer creates.
    public func newID(_ number: Int = 0) -> String { withSource(ofNewID: number, DerivedID.uuid) }

    /// The number that its last twelve digits spell.
    package func endingOfNewID(_ number: Int) -> UInt64 {
        withSource(ofNewID: number, DerivedID.secondHalf) & (1 << 48 - 1)
    }

    @inline(__always) private func withSource<Result>(ofNewID number: Int, _ body: (Bytes, _ seed: UInt64) -> Result)
        -> Result
    {
        // Recorded sessions hold these ids, so the derivation can never change.
        let seed = UInt64(truncatingIfNeeded: number) &* 2
        // An id is unique only within its stream, and the inputs of one bus may be in many.
        return (entityStream.map { "\($0)\0\(id)" } ?? id).withBytes { body($0, seed) }
    }
}

/// Ids that follow from content alone.
package enum DerivedID {
    /// A version 8 UUID, which RFC 9562 leaves to the application, made of two hashes of `content`.
    package static func uuid(from content: Bytes, seed: UInt64 = 0) -> String {
        let high = XXHash.hash(content, seed: seed) & ~0xF000 | 0x8000
        let low = secondHalf(from: content, seed: seed)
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

    fileprivate static func secondHalf(from content: Bytes, seed: UInt64) -> UInt64 {
        XXHash.hash(content, seed: seed &+ 1) >> 2 | 1 << 63
    }
}
