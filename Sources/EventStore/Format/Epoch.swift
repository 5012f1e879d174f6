/// Counts a log's alterations: the erases, repairs, prunes and retractions that change what it already holds.
///
/// It rises once when one begins, and once when it has finished. So it is odd while one is under way.
struct Epoch: Hashable, Comparable, Sendable {
    static let first = Epoch(number: 0)

    let number: Int

    static func < (left: Epoch, right: Epoch) -> Bool { left.number < right.number }

    var isUnfinished: Bool { !number.isMultiple(of: 2) }

    /// This epoch, or the one before the alteration that is under way.
    var lastFinished: Epoch { Epoch(number: number & ~1) }

    /// This epoch, or the one after the alteration that is under way.
    var onceFinished: Epoch { isUnfinished ? finished : self }

    /// How many alterations lie between two finished epochs.
    func alterationCount(until later: Epoch) -> Int { (later.number - number) / 2 }

    /// The epoch of the next alteration to begin.
    var nextBeginning: Epoch { Epoch(number: number + (isUnfinished ? 2 : 1)) }

    /// The epoch once the alteration that has this one has finished.
    var finished: Epoch { Epoch(number: number + 1) }
}

extension ByteReader {
    mutating func epoch() throws(Malformed) -> Epoch { Epoch(number: try u64()) }
}
