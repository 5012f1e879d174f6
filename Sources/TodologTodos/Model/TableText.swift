import EventStoreBase

/// The text of a `TodoTable`, which only grows.
///
/// What came from a snapshot stays in the snapshot's array, which all tables that were loaded from it share. For a
/// short-lived process, the new memory for a copy would cost more than its command.
struct TableText: Sendable {
    private let loaded: ArraySlice<UInt8>
    private var added: [UInt8] = []

    init(loaded: ArraySlice<UInt8> = []) { self.loaded = loaded }

    var count: Int { loaded.count + added.count }

    mutating func append(_ bytes: Bytes) { added.append(contentsOf: bytes) }

    /// The range lies wholly within what was loaded, or wholly after it.
    func withBytes<Result>(in range: Range<Int>, _ body: (Bytes) -> Result) -> Result {
        guard range.upperBound > loaded.count else {
            return loaded.withUnsafeBytes { body(Bytes(rebasing: $0[range])) }
        }
        let place = range.lowerBound - loaded.count..<range.upperBound - loaded.count
        return added.withUnsafeBytes { body(Bytes(rebasing: $0[place])) }
    }

    func write(to bytes: inout [UInt8]) {
        bytes += loaded
        bytes += added
    }
}
