import EventStore

/// The keys that one pass over the events deals with: those whose hash leaves this remainder.
struct Slice: Sendable {
    /// Tells the slices of one loop from those of a loop around it.
    final class Owner: Sendable {}

    /// A pass has met more keys than it may hold.
    struct Overfull: Error {
        let slice: Owner?
    }

    /// Keys that share their hash stay together however many slices there are, so the dividing must end somewhere.
    private static var countLimit: Int { 1 << 12 }

    static let whole = Slice(index: 0, count: 1, byteLimit: .max, owner: nil)

    let index: Int
    /// A power of two.
    let count: Int
    /// The memory for keys beyond which the pass gives up.
    let byteLimit: Int
    let owner: Owner?

    @inline(__always) func holds(_ hash: UInt64) -> Bool { Int(truncatingIfNeeded: hash) & (count - 1) == index }

    /// Runs `pass` once for all keys or, if it finds too many to hold, once for each of several slices of them.
    ///
    /// Only a pass for slice 0 can give up, and the next is then for slice 0 again.
    static func forEach(within byteLimit: Int, _ pass: (Slice) throws -> Void) throws {
        let owner = Owner()
        var count = 1
        while true {
            do {
                try pass(Slice(index: 0, count: count, byteLimit: count < countLimit ? byteLimit : .max, owner: owner))
                break
            } catch let overfull as Overfull where overfull.slice === owner {
                count *= 4
            }
        }
        // Hashes spread keys evenly, so the other slices are about as large as the first.
        for index in 1..<count { try pass(Slice(index: index, count: count, byteLimit: .max, owner: nil)) }
    }
}
