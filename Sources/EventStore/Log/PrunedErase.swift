/// What a shared log keeps of the erases of one stream or tag after a prune has taken their intents: when the last one began.
/// A replica that was away meanwhile needs that for its outbox.
///
/// A tombstone's version is too small for a time, so there are two. One has the second. The other is named for that second too,
/// and has the microsecond.
struct PrunedErase {
    private static var microsecondsPerSecond: Int { 1_000_000 }

    private let name: [UInt8]

    /// Nil for positions, which no waiting event has.
    init?(_ target: EraseTarget, ofFields: Bool) {
        switch target {
        case .stream(let stream): name = [ofFields ? 3 : 1] + stream.utf8
        case .tag(let tag): name = [ofFields ? 4 : 2] + tag.utf8
        case .positions: return nil
        }
    }

    func tombstones(at time: Timestamp, in log: LogID) -> [Tombstone] {
        let (second, rest) = Int(max(time.microseconds, 0)).quotientAndRemainder(dividingBy: Self.microsecondsPerSecond)
        return [(name, second), (name(within: second), rest)].map { name, version in
            Tombstone(
                key: name.withUnsafeBytes { Tombstone.Key(.erased, $0, store: log) }, version: version,
                position: Tombstone.lastingPosition)
        }
    }

    /// Nil if there was no such erase.
    func time(in prologue: Prologue) throws -> Timestamp? {
        func version(of name: [UInt8]) throws -> Int? {
            try name.withUnsafeBytes { try prologue.tombstone(of: .erased, $0)?.version }
        }
        guard let second = try version(of: name) else { return nil }
        let rest = try version(of: name(within: second)) ?? 0
        return Timestamp(microseconds: Int64(second * Self.microsecondsPerSecond + rest))
    }

    /// The byte between them occurs in no text.
    private func name(within second: Int) -> [UInt8] { name + [0xFF] + String(second).utf8 }
}
