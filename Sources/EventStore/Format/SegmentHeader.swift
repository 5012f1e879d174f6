/// 128 bits that name a store or a shared log.
package struct LogID: Hashable, Sendable {
    package static let none = LogID(low: 0, high: 0)

    package let low: UInt64
    package let high: UInt64

    package init(low: UInt64, high: UInt64) {
        self.low = low
        self.high = high
    }

    init(_ reader: inout ByteReader) throws(Malformed) {
        self.init(low: try reader.read(), high: try reader.read())
    }

    func write(to output: inout ByteBuffer) {
        output.append(littleEndian: low)
        output.append(littleEndian: high)
    }
}

/// The start of a segment: whose it is, and the state of the log just before it.
struct SegmentHeader {
    static var size: Int { 108 }
    /// With the two slots of keys that follow it in an encrypted segment.
    static var encryptedSize: Int { size + 2 * KeySlot.size }

    var store: LogID
    /// The shared log that this store is a cache of, if any.
    var sharedLog = LogID.none
    /// Random. The seal before it names it, and a rewrite keeps it.
    var id: UInt64
    var first = 1
    /// How often it has been rewritten.
    var generation = 0
    var epoch = Epoch.first
    var recorded = Timestamp(microseconds: 0)
    var sequence = 0
    var features = Features()

    var isEncrypted: Bool { features.contains(.encrypted) }
    /// The offset of the first frame.
    var end: Int { isEncrypted ? Self.encryptedSize : Self.size }

    var belongsToCache: Bool { sharedLog != .none }
    var belongsToReplica: Bool { features.contains(.replica) }
    /// The same for every cache of one shared log.
    var logID: LogID { belongsToCache ? sharedLog : store }

    func encoded() -> ByteBuffer {
        FileKind.segment.record { output in
            store.write(to: &output)
            sharedLog.write(to: &output)
            output.append(littleEndian: id)
            output.append(u64: first)
            output.append(u64: generation)
            output.append(u64: epoch.number)
            output.append(littleEndian: recorded.microseconds)
            output.append(u64: sequence)
            output.append(littleEndian: features.rawValue)
            // No ignorable feature is defined.
            output.append(zeros: 4)
        }
    }

    /// The checksum that ends an encoded header. Each of the segment's frames repeats it.
    static func checksum(of encoded: Bytes) -> UInt32 {
        UInt32(littleEndian: encoded.loadUnaligned(fromByteOffset: size - 4, as: UInt32.self))
    }

    /// Nil if the header is damaged.
    static func parse(_ bytes: Bytes, from name: String) throws -> (header: SegmentHeader, headerChecksum: UInt32)? {
        try FileKind.segment.parse(bytes, from: name) { reader in
            let header = SegmentHeader(
                store: try LogID(&reader), sharedLog: try LogID(&reader), id: try reader.read(),
                first: try reader.u64(), generation: try reader.u64(), epoch: try reader.epoch(),
                recorded: try reader.timestamp(), sequence: try reader.u64(),
                features: Features(rawValue: try reader.read()))
            let unknown = header.features.subtracting(.known).rawValue
            let _ = try reader.u32()
            guard unknown == 0 else {
                throw EventStoreError(
                    .unsupportedFormat,
                    "\(name) needs features (0x\(String(unknown, radix: 16))) that this version lacks. Upgrade to open it."
                )
            }
            return (header, checksum(of: bytes))
        }
    }
}
