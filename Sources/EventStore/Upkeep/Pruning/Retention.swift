/// An age and a size that a log keeps to by itself. It looks at them as it commits.
///
/// ```swift
/// options.retention = Retention(age: .seconds(30 * 86_400), bytes: 50_000_000, keeping: [KeptState(Balances())])
/// ```
///
/// The servers of a bus that is open on the log are kept without being named. A consumer, a read model, a timer or an
/// effect that still needs an event holds it back, and a diagnostic says so. So it does of a size that cannot be met.
///
/// It tries its projections as the log opens, so a version that could not go on is refused before it has written
/// anything.
public struct Retention: Sendable {
    private static var leastBytes: Int { 1_000_000 }
    private static var segmentsPerSize: Int { 16 }

    /// Events go once they were recorded this long ago, and up to a sixteenth longer. Nil for no limit.
    public var age: Duration?
    /// The size of the log's whole folder, at least a megabyte. Nil for no limit.
    public var bytes: Int?
    /// The projections that are to outlive their events.
    public var keeping: [KeptState]
    /// Whether pruned events leave no tombstones, for a log that uses no conditions and no projections but kept ones.
    public var forgetsNames: Bool

    /// Makes the limits.
    public init(age: Duration? = nil, bytes: Int? = nil, keeping: [KeptState] = [], forgetsNames: Bool = false) {
        self.age = age
        self.bytes = bytes
        self.keeping = keeping
        self.forgetsNames = forgetsNames
    }

    func check() throws {
        guard age.map({ $0 > .zero }) ?? true, bytes ?? .max >= Self.leastBytes else {
            throw EventStoreError(.invalidInput, "A retention needs an age above zero, and a size of at least 1 MB.")
        }
    }

    /// A segment is copied whole when it is repacked or cut, so it must be a small part of the size.
    func segmentBytes(atMost given: Int) -> Int { min(given, (bytes ?? .max) / Self.segmentsPerSize) }
}
