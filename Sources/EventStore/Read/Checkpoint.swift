/// How far a copy of a log has got. Store it with the copy, in the same transaction.
///
/// It names the log, its history and the query as well as a position, so the log can tell whether the copy is still
/// right. It encodes as one short string, which is also its `description`.
public struct Checkpoint: Hashable, Sendable {
    /// Tells one erase, repair, prune or retraction from any other that a copy of the store could have made instead.
    struct AlterationID: Hashable {
        static let none = AlterationID(through: 0, checksum: 0)

        let through: Int
        let checksum: UInt32
    }

    /// The log that it came from. A backup of a log has the same, and so has each cache of a shared log.
    package let logID: LogID
    let queryHash: UInt64
    var point: HistoryPoint
    /// The copy has been told of every alteration that had finished by this epoch.
    var epoch: Epoch
    var lastAlteration: AlterationID

    /// The copy has seen every matching event up to and including this position.
    public var position: Int { point.position }
}

extension Checkpoint: LosslessStringConvertible, Codable {
    private static var prefix: Substring { "c1" }

    /// The checkpoint as text, to store in a column or a file.
    public var description: String {
        let numbers = [
            logID.low, logID.high, queryHash, UInt64(position), point.fingerprint, UInt64(epoch.number),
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
            logID: LogID(low: numbers[0], high: numbers[1]), queryHash: numbers[2],
            point: HistoryPoint(position: Int(numbers[3]), fingerprint: numbers[4]),
            epoch: Epoch(number: Int(numbers[5])),
            lastAlteration: AlterationID(through: Int(numbers[6]), checksum: checksum))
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
        self.init(through: alteration.through, checksum: alteration.frame.header.envelope.checksum)
    }
}
