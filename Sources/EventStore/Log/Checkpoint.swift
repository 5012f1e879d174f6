/// A place in a log's history. A copy of the log stores one with its contents, in the same transaction.
///
/// It names the log and its history as well as a position, so the log can tell whether what was made from the events up to
/// there is still right. It encodes as one short string, which is also its `description`.
public struct Checkpoint: Hashable, Sendable {
    /// Tells one erase, repair, prune or retraction from any other that a copy of the store could have made instead.
    struct AlterationID: Hashable {
        static let none = AlterationID(through: 0, checksum: 0)

        let through: Int
        let checksum: UInt32
    }

    /// The log that it came from. A backup of a log has the same, and so has each cache of a shared log.
    package let logID: LogID
    /// Every matching event up to and including this position has been seen.
    public internal(set) var position: Int
    /// Names the commit at that position. It is nil in a checkpoint that never leaves its handle, since a handle refuses
    /// to go on in another history. At a position that waits in an outbox, every checkpoint has it.
    var fingerprint: UInt64?
    /// Its holder knows of every alteration before this epoch, which is a finished one.
    var epoch: Epoch
    /// Set for a holder outside the store's folder, which a restore does not take back with the log.
    var lastAlteration = AlterationID.none
    /// Set by the change feed.
    var queryHash: UInt64 = 0

    /// Whether its holder has had the same news of the same query as the other's, and more events.
    func isFurtherOn(than other: Checkpoint) -> Bool {
        queryHash == other.queryHash && epoch == other.epoch && position > other.position
    }
}

extension Checkpoint: LosslessStringConvertible, Codable {
    private static var prefix: Substring { "c1" }

    /// The checkpoint as text, to store in a column or a file.
    public var description: String {
        let numbers = [
            logID.low, logID.high, queryHash, UInt64(position), fingerprint ?? 0, UInt64(epoch.number),
            UInt64(lastAlteration.through), UInt64(lastAlteration.checksum),
        ]
        return ([String(Self.prefix)] + numbers.map { String($0, radix: 36) }).joined(separator: ".")
    }

    /// Reads a `description`. Nil if the text is anything else.
    public init?(_ description: String) {
        let parts = description.split(separator: ".", omittingEmptySubsequences: false)
        let numbers = parts.dropFirst().compactMap { UInt64($0, radix: 36) }
        guard parts.count == 9, parts[0] == Self.prefix, numbers.count == 8,
            max(numbers[3], numbers[5], numbers[6]) < ByteReader.numberLimit, let checksum = UInt32(exactly: numbers[7])
        else { return nil }
        self.init(
            logID: LogID(low: numbers[0], high: numbers[1]), position: Int(numbers[3]), fingerprint: numbers[4],
            epoch: Epoch(number: Int(numbers[5])),
            lastAlteration: AlterationID(through: Int(numbers[6]), checksum: checksum), queryHash: numbers[2])
    }

    /// Decodes the string.
    public init(from decoder: any Decoder) throws {
        let container = try decoder.singleValueContainer()
        guard let checkpoint = Checkpoint(try container.decode(String.self)) else {
            throw DecodingError.dataCorruptedError(in: container, debugDescription: "This is not a log's checkpoint.")
        }
        self = checkpoint
    }

    /// Encodes the string.
    public func encode(to encoder: any Encoder) throws {
        var container = encoder.singleValueContainer()
        try container.encode(description)
    }
}

extension Checkpoint.AlterationID {
    init(_ alteration: Alteration) {
        var plain = alteration
        if alteration.sequence > 0 {
            // It is the same in every cache of a shared log, but for its epoch.
            plain.epoch = .first
        } else {
            // Stored checkpoints hold the checksum of an intent without its time.
            plain.time = nil
        }
        self.init(through: alteration.through, checksum: plain.frame.header.envelope.checksum)
    }
}
