import EventStoreJSON

/// How a block's envelope is stored. Each frame's header tells.
enum BlockLayout: Sendable {
    /// Names and ids are text. Every version reads it.
    case plain
    /// Names are stems and tails, and a UUID is 16 bytes. Only a segment of format 2 may hold it.
    case compact
}

extension SegmentHeader {
    /// The newest layout that the segment may hold.
    var blockLayout: BlockLayout { features.contains(.format2) ? .compact : .plain }
}

/// All about a block's events but their data and metadata, as columns. `BlockPacker` and `Placement` write it.
///
/// Parsing checks every number against its range, so that no accessor can leave the envelope's memory.
/// Sendable because nothing changes once it is made.
final class Envelope: @unchecked Sendable {
    /// How an event's given id is stored.
    enum IDForm: Int {
        case textOrNone, lowerCaseUUID, upperCaseUUID
    }

    /// The most events in a block. Writers stop far earlier, unless one cascade is that long.
    static var eventLimit: Int { 1 << 16 }

    // What a search for a stream needs comes first, within `searchedFieldsSize`.
    let first, count: Int
    let streamCount, labelCount, tagNameCount, commitCount: Int
    /// The streams, the labels (types and senders), the tags and the ids that are stored as text, end to end.
    let names: Bytes
    /// The names and then the payload's unpacked lead. Nil unless the envelope was made to be kept.
    let dictionary: Bytes?
    private let nameStarts: Offsets
    /// Finds a stream without reading every name. Empty unless the envelope is to be kept.
    private let streamHints: StreamHints
    /// The columns that lead from a stream to its payloads.
    private let searchedColumns: Bytes
    let streams, dataCounts, metadataCounts: Column
    let slices: Slices

    let types, flags, schemaVersions, ordinals, causes, senders, tagCounts, tags, times, versions: Column
    let tagStarts: Offsets
    private let idStarts, uuidStarts, commitStarts: Offsets
    private let idCounts, idForms, commitSizes, recorded, seeds, sequences: Column
    private let uuids: Bytes
    /// The unpacked envelope, and whatever had to be spelled out from it. All the other fields point into these.
    private let unpacked, spelled: ByteBuffer

    /// Checks and unpacks a frame's envelope. To be kept for many reads, it needs the frame's payload too.
    init(_ frame: Frame, toKeep isKept: Bool = false) throws(Malformed) {
        let (header, count) = (frame.header, frame.header.count)
        guard header.kind == .events, count <= Self.eventLimit, header.payload.rawCount < Offsets.limit,
            header.envelope.matches(frame.envelope)
        else { throw Malformed() }
        var unpacked = ByteBuffer(capacity: header.envelope.rawCount + Column.padding)
        try unpacked.append(atMost: header.envelope.rawCount) { room throws(Malformed) in
            try Codec.unpack(frame.envelope, into: room)
            return room.count
        }
        var reader = ByteReader(unpacked.bytes)
        let moments = Int(Timestamp.range.lowerBound.microseconds)..<Int(Timestamp.range.upperBound.microseconds) + 1
        let large = Int(ByteReader.numberLimit)

        (first, self.count) = (header.first, count)
        streamCount = try reader.count(atMost: count)
        labelCount = try reader.count(atMost: 2 * count)
        tagNameCount = try reader.count(atMost: min(Limits.tags * count, unpacked.count))
        let nameCount = streamCount + labelCount + tagNameCount
        let packedNames = header.layout == .compact ? try PackedNames(&reader, count: nameCount) : nil
        let nameStarts = try Self.nameStarts(of: packedNames, or: &reader, count: nameCount)

        let fromStreams = reader.rest
        streams = try Column(&reader, count: count, within: 0..<streamCount)
        types = try Column(&reader, count: count, within: 0..<labelCount)
        flags = try Column(&reader, count: count, within: 0..<8)
        schemaVersions = try Column(&reader, count: count, within: 1..<1 << 32)
        ordinals = try Column(&reader, count: count, within: 0..<count)
        causes = try Column(&reader, count: count, within: 0..<count)
        senders = try Column(&reader, count: count, within: 0..<labelCount)
        tagCounts = try Column(&reader, count: count, within: 0..<Limits.tags + 1)
        let tagStarts = Offsets.totals(unlessAllZeros: tagCounts, count: count, from: 0)
        tags = try Column(&reader, count: tagStarts.isEmpty ? 0 : tagStarts.end, within: 0..<tagNameCount)
        idCounts = try Column(&reader, count: count, within: 0..<Limits.nameBytes + 1)
        let idStarts = Offsets.totals(unlessAllZeros: idCounts, count: count, from: nameStarts.end)
        idForms = packedNames == nil ? .zeros(in: reader) : try Column(&reader, count: count, within: 0..<3)
        let uuidStarts = Self.uuidStarts(forms: idForms, count: count)
        dataCounts = try Column(&reader, count: count, within: 0..<Limits.eventBytes + 1)
        metadataCounts = try Column(&reader, count: count, within: 0..<Limits.eventBytes + 1)
        slices = try Slices(&reader, events: count)
        searchedColumns = fromStreams.part(from: 0, count: fromStreams.count - reader.rest.count)
        times = try Column(&reader, count: count, within: moments)
        versions = try Column(&reader, count: count, within: 1..<large)

        commitCount = try reader.count(atMost: count)
        let sizes = try Column(&reader, count: commitCount, within: 1..<count + 1)
        commitSizes = sizes
        let commitStarts = Offsets(count: commitCount) { sizes[$0] }
        recorded = try Column(&reader, count: commitCount, within: moments)
        seeds = try Column(&reader, count: commitCount, within: Commit.seeds)
        sequences = try Column(&reader, count: commitCount, within: 0..<large)
        uuids = try reader.bytes(
            idForms.isAllZeros ? 0 : uuidStarts.isEmpty ? count * CanonicalUUID.storedSize : uuidStarts.end)

        let namesCount = idStarts.isEmpty ? nameStarts.end : idStarts.end
        let leadCount = isKept ? slices.leadCount(within: header.payload) : nil
        let spellsNames = packedNames != nil || leadCount != nil
        guard commitStarts.end == count, namesCount <= reader.rest.count + PackedNames.byteLimit else {
            throw Malformed()
        }
        let keptCount = leadCount.map { [streamCount] in $0 + StreamHints.size(for: streamCount) } ?? 0
        var spelled = ByteBuffer(capacity: spellsNames ? namesCount + keptCount + PackedNames.overrun : 0)
        try packedNames?.spell(nameStarts.end, from: &reader, into: &spelled)
        guard spelled.count + reader.rest.count == namesCount else { throw Malformed() }
        if spellsNames { spelled.append(reader.rest) }
        if leadCount != nil { try slices.appendLead(of: frame, to: &spelled) }
        let dictionaryCount = spelled.count
        streamHints = StreamHints(count: leadCount == nil ? 0 : streamCount, starts: nameStarts, appendedTo: &spelled)
        names = spellsNames ? spelled[0..<namesCount] : reader.rest
        dictionary = leadCount == nil ? nil : spelled[0..<dictionaryCount]

        self.nameStarts = nameStarts
        self.tagStarts = tagStarts
        self.idStarts = idStarts
        self.uuidStarts = uuidStarts
        self.commitStarts = commitStarts
        self.unpacked = unpacked
        self.spelled = spelled
        guard cascadesAreWhole else { throw Malformed() }
    }

    private static func nameStarts(of packed: PackedNames?, or reader: inout ByteReader, count: Int) throws(Malformed)
        -> Offsets
    {
        if let packed { return packed.starts() }
        let lengths = try Column(&reader, count: count, within: 1..<Limits.nameBytes + 1)
        return Offsets(count: count) { lengths[$0] }
    }

    /// Empty if every event has a UUID, or none has.
    private static func uuidStarts(forms: Column, count: Int) -> Offsets {
        if forms.isAllZeros || forms.bounds?.contains(0) == false { return Offsets() }
        return Offsets(count: count) { forms[$0] == 0 ? 0 : CanonicalUUID.storedSize }
    }

    /// A kept envelope has left the processor's cache since its last use. These are the parts that a search reads.
    ///
    /// They can be fetched without a reference to the envelope, since even counting one would wait for memory.
    struct SearchedMemory: @unchecked Sendable {
        fileprivate let fields, hints, columns: Bytes

        func prefetch() {
            System.prefetch(fields)
            System.prefetch(hints)
            System.prefetch(columns)
        }
    }

    var searchedMemory: SearchedMemory {
        SearchedMemory(
            fields: Bytes(start: Unmanaged.passUnretained(self).toOpaque(), count: Self.searchedFieldsSize),
            hints: streamHints.bytes, columns: searchedColumns)
    }

    func prefetchLead() { System.prefetch(dictionary?.part(from: names.count) ?? .none) }

    private static var objectSize: Int { 1280 }
    private static var searchedFieldsSize: Int { 512 }

    /// Roughly the memory that it takes.
    var byteCount: Int {
        Self.objectSize + unpacked.count + spelled.count + nameStarts.byteCount + tagStarts.byteCount
            + idStarts.byteCount + uuidStarts.byteCount + commitStarts.byteCount
    }

    func stream(numbered number: Int) -> Bytes { name(number) }
    func label(numbered number: Int) -> Bytes { name(streamCount &+ number) }
    func tag(numbered number: Int) -> Bytes { name(streamCount &+ labelCount &+ number) }

    func number(ofStream stream: Bytes) -> Int? {
        guard !streamHints.bytes.isEmpty else { return (0..<streamCount).first { name($0).hasSameBytes(as: stream) } }
        return streamHints.first(like: stream) { name($0).hasSameBytes(as: stream) }
    }

    @inline(__always) func hasTag(at row: Int, where isWanted: (_ number: Int) -> Bool) -> Bool {
        (0..<tagCounts[row]).contains { isWanted(tags[tagStarts[row] + $0]) }
    }

    /// False if the event's id is generated or derived.
    @inline(__always) func hasGivenID(at row: Int) -> Bool { idForms[row] != 0 || idCounts[row] > 0 }

    /// Lends `body` the id that the event came with, which is empty if its id is generated or derived.
    @inline(__always) func withGivenID<Result>(at row: Int, _ body: (Bytes) -> Result) -> Result {
        guard case let form = idForms[row], form != IDForm.textOrNone.rawValue else {
            return body(idStarts.isEmpty ? .none : names.part(from: idStarts[row], count: idCounts[row]))
        }
        let start = uuidStarts.isEmpty ? row * CanonicalUUID.storedSize : uuidStarts[row]
        let stored = uuids.part(from: start, count: CanonicalUUID.storedSize)
        return withUnsafeTemporaryAllocation(byteCount: CanonicalUUID.textSize, alignment: 8) { text in
            CanonicalUUID(stored: stored, form == IDForm.lowerCaseUUID.rawValue ? .lower : .upper).spell(into: text)
            return body(Bytes(text))
        }
    }

    func commitNumber(at row: Int) -> Int {
        commitCount == 1 ? 0 : (0..<commitCount).partitionPoint { commitStarts[$0 + 1] > row }
    }

    func commit(numbered number: Int) -> Commit {
        Commit(
            count: commitSizes[number], recorded: Timestamp(microseconds: Int64(recorded[number])),
            seed: seeds[number], sequence: sequences[number])
    }

    @inline(__always) private func name(_ number: Int) -> Bytes {
        let start = nameStarts[number]
        return Bytes(start: names.baseAddress.unsafelyUnwrapped + start, count: nameStarts[number &+ 1] &- start)
    }

    /// Whether each event that a server sent follows its input and its cause, and no other event claims to.
    private var cascadesAreWhole: Bool {
        if ordinals.isAllZeros && flags.isAllZeros { return true }
        return (0..<count).allSatisfy { row in
            guard flags[row] & 2 != 0 else { return ordinals[row] == 0 }
            return row > 0 && ordinals[row] == ordinals[row - 1] + 1 && causes[row] < ordinals[row]
        }
    }
}

/// Two bytes of each stream's hash: all the low ones, which a search goes through, and then all the high ones.
private struct StreamHints {
    let bytes: Bytes

    static func size(for count: Int) -> Int { 2 * count }

    /// `names` starts with the streams, and has room for the hints.
    init(count: Int, starts: borrowing Offsets, appendedTo names: inout ByteBuffer) {
        let origin = names.count
        let text = names.bytes
        names.append(atMost: Self.size(for: count)) { room in
            for number in 0..<count {
                let hash = text.part(from: starts[number], count: starts[number + 1] - starts[number]).quickHash()
                (room[number], room[count + number]) = (UInt8(hash & 0xFF), UInt8(hash >> 8 & 0xFF))
            }
            return room.count
        }
        bytes = names[origin..<names.count]
    }

    @inline(__always) func first(like stream: Bytes, where isStream: (Int) -> Bool) -> Int? {
        let (hash, count) = (stream.quickHash(), bytes.count / 2)
        var next = 0
        while let skipped = bytes.part(from: next, count: count - next).offset(of: UInt8(truncatingIfNeeded: hash)) {
            next += skipped
            if bytes[count + next] == UInt8(truncatingIfNeeded: hash >> 8), isStream(next) { return next }
            next += 1
        }
        return nil
    }
}

extension Range<Int> {
    /// The first number for which `isPast` holds, given that it then holds for all later ones; else the upper bound.
    @inlinable @inline(__always)
    package func partitionPoint(where isPast: (Int) throws -> Bool) rethrows -> Int {
        var (low, high) = (lowerBound, upperBound)
        while low < high {
            let middle = low + (high - low) / 2
            if try isPast(middle) { high = middle } else { low = middle + 1 }
        }
        return low
    }
}
