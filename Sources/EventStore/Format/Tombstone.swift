/// What is left of a name whose events were pruned or retracted.
///
/// It lets a stream's version go on from where it was, and tells whether a query could match a pruned event. It holds a
/// 96-bit hash and not the name, so every tombstone has one size and gives nothing away.
struct Tombstone {
    enum Subject: UInt64 {
        case stream, category, type, tag, typeInCategory
        /// A tag of an event in a watched stream. Its name is `Tombstone.name(ofTag:in:)`.
        case tagInStream
        /// A stream that a base state reads. If its position is the cut, every pruned tag of that stream has a tombstone
        /// of the kind above.
        case watchedStream
        /// The start of some tags, through their first colon. Up to its position, those tags have left no tombstones.
        case unkeptTags
        /// A subject of personal values. Its version is the epoch, or the shared log's message, in which the log last forgot
        /// it, or readmitted it.
        case forgotten, readmitted
        /// Part of the time of a `PrunedErase`.
        case erased
    }

    struct Key: Hashable, Comparable {
        let hash: UInt64
        let check: UInt32

        /// What a ``KeyFilter`` knows it by.
        var short: UInt32 { UInt32(hash >> 32) }

        static func < (left: Key, right: Key) -> Bool { (left.hash, left.check) < (right.hash, right.check) }
    }

    static var size: Int { 24 }
    static var perFrame: Int { 1024 }

    let key: Key
    /// A stream's last version among the events that are gone. For other subjects it is 0, unless they say otherwise.
    var version = 0
    /// The last pruned position with this name. 0 if its events were only retracted.
    var position = 0

    /// Stands in for the position of those that even a prune which forgets names keeps.
    static var lastingPosition: Int { Limits.position }

    /// Each decision has a tag of its own. Keeping those would fill any size limit, so they never leave a tombstone.
    static var decisionTagPrefix: String { "decision:" }

    static func name(ofTag tag: some Sequence<UInt8>, in stream: some Sequence<UInt8>) -> [UInt8] {
        // This byte occurs in no text.
        Array(stream) + [0xFF] + tag
    }

    /// A category with a digit is likely to be one stream's own, as is the start of a UUID.
    static func isKept(forCategory category: Bytes) -> Bool { !category.contains { (0x30...0x39).contains($0) } }

    mutating func merge(_ other: Tombstone) {
        version = max(version, other.version)
        position = max(position, other.position)
    }

    /// A frame of tombstones, which are in the order of their keys.
    static func frame(of tombstones: [Tombstone]) -> Frame {
        Frame(.tombstones, first: 1) { body in
            for tombstone in tombstones {
                body.append(littleEndian: tombstone.key.hash)
                body.append(littleEndian: tombstone.key.check)
                body.append(littleEndian: UInt32(truncatingIfNeeded: tombstone.version))
                body.append(littleEndian: UInt16(tombstone.version >> 32))
                body.append(littleEndian: UInt32(truncatingIfNeeded: tombstone.position))
                body.append(littleEndian: UInt16(tombstone.position >> 32))
            }
        }
    }

    /// Nil if the frame is not intact.
    static func all(in frame: Frame) -> [Tombstone]? {
        guard let page = TombstonePage(frame), let found = try? (0..<page.count).map(page.tombstone) else { return nil }
        return zip(found, found.dropFirst()).allSatisfy { $0.key < $1.key } ? found : nil
    }
}

/// A frame of tombstones that has passed its checksum. They are read in place, since a search needs only a few.
struct TombstonePage: Sendable {
    let count: Int
    private let frame: Frame

    init?(_ frame: Frame) {
        guard let size = frame.parseBody({ $0.rest.count }), size > 0, size.isMultiple(of: Tombstone.size) else {
            return nil
        }
        count = size / Tombstone.size
        self.frame = frame
    }

    func key(at index: Int) -> Tombstone.Key {
        let stored = frame.envelope.part(from: index * Tombstone.size, count: Tombstone.size)
        return Tombstone.Key(
            hash: UInt64(littleEndian: stored.loadUnaligned(as: UInt64.self)),
            check: UInt32(littleEndian: stored.loadUnaligned(fromByteOffset: 8, as: UInt32.self)))
    }

    func tombstone(at index: Int) throws -> Tombstone {
        var reader = ByteReader(frame.envelope.part(from: index * Tombstone.size, count: Tombstone.size))
        func number() throws -> Int {
            let number = try reader.u32() + Int(reader.read() as UInt16) << 32
            guard number <= Limits.position else { throw Malformed() }
            return number
        }
        let key = Tombstone.Key(hash: try reader.read(), check: try reader.read())
        return try withExtendedLifetime(frame) { Tombstone(key: key, version: try number(), position: try number()) }
    }
}

extension Tombstone.Key {
    static func hash(of subject: Tombstone.Subject, _ name: Bytes, store: LogID) -> UInt64 {
        XXHash.hash(name, seed: store.low &+ subject.rawValue)
    }

    init(_ subject: Tombstone.Subject, _ name: Bytes, store: LogID) {
        self.init(
            hash: Self.hash(of: subject, name, store: store),
            check: XXHash.checksum(name, seed: store.high &+ subject.rawValue))
    }
}

/// The body of a frame that names a file of tombstones.
struct TombstoneFile: Hashable {
    static var suffix: String { ".tombstones" }

    /// Random. It is the id in the file's header too.
    let id: UInt64
    let pageCount: Int
    /// False if a repair has lost some of its pages.
    var isWhole = true

    var name: String { String(id, radix: 16) + Self.suffix }

    var frame: Frame {
        Frame(.tombstoneFile, first: 1) { body in
            body.append(littleEndian: id)
            body.append(u32: pageCount)
            body.append(isWhole ? 1 : 0)
        }
    }
}

extension TombstoneFile {
    /// Nil if the frame is not intact.
    init?(_ frame: Frame) {
        let parsed = frame.parseBody { reader in
            TombstoneFile(id: try reader.read(), pageCount: try reader.u32(), isWhole: try reader.read() as UInt8 == 1)
        }
        guard frame.header.kind == .tombstoneFile, let parsed else { return nil }
        self = parsed
    }
}

extension StringProtocol {
    /// Whether it is the name of a file that a prologue may name: one of tombstones, or of entities' states.
    var isFileOfPrologue: Bool { hasSuffix(TombstoneFile.suffix) || hasSuffix(EntityFile.suffix) }
}

extension Bytes {
    /// A stream's name up to its first separator: `account-` of `account-7`.
    var category: Bytes? {
        firstIndex { $0 == 0x2D || $0 == 0x2E || $0 == 0x2F || $0 == 0x3A || $0 == 0x5F }
            .map { part(from: 0, count: $0 + 1) }
    }
}
