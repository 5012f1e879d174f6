/// How a block's envelope is stored. Each frame's header tells.
enum BlockLayout: Sendable {
    /// Names and ids are text. Every version reads it.
    case plain
    /// Names are stems and tails, and a UUID is 16 bytes. Only a segment of format 2 may hold it.
    case compact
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
    private let unpacked, spelled: Allocation

    /// Checks and unpacks a frame's envelope.
    ///
    /// - Parameter isKept: Whether it is to be kept for many reads. That needs the frame's payload too,
    ///   and throws unless it is cut into slices.
    init(_ frame: borrowing Frame, isKept: Bool = false) throws(Malformed) {
        let header = frame.header
        let count = header.count
        guard header.kind == .events, count <= Self.eventLimit, header.payload.rawCount < Offsets.limit,
            header.protection == .none || header.protection == .decrypted, header.envelope.matches(frame.envelope)
        else { throw Malformed() }
        let rawCount = header.envelope.rawCount
        let unpacked = Allocation(rawCount + Column.padding)
        try Codec.unpack(frame.envelope, into: unpacked.bytes.part(from: 0, count: rawCount))
        var reader = ByteReader(Bytes(unpacked.bytes).part(from: 0, count: rawCount))
        let moments = Int(Timestamp.range.lowerBound.microseconds)..<Int(Timestamp.range.upperBound.microseconds) + 1
        let large = Int(ByteReader.numberLimit)

        first = header.first
        self.count = count
        streamCount = try reader.count(atMost: count)
        labelCount = try reader.count(atMost: 2 * count)
        tagNameCount = try reader.count(atMost: min(Limits.tags * count, rawCount))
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
        guard !isKept || slices.areSeveral(addingUpTo: header.payload) else { throw Malformed() }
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
        guard commitStarts.end == count, namesCount <= reader.rest.count + PackedNames.byteLimit else {
            throw Malformed()
        }
        // A plain block that is read once needs no copy of its names. A kept one has its lead and its hints after them.
        let spellsNames = packedNames != nil || isKept
        let (leadCount, hintsCount) = isKept ? (slices.leadCount, StreamHints.size(for: streamCount)) : (0, 0)
        let spelledCount = spellsNames ? namesCount + leadCount + hintsCount + PackedNames.overrun : 0
        let spelled = Allocation(spelledCount)
        try packedNames?.spell(from: &reader, into: spelled.bytes)
        let textStart = packedNames == nil ? 0 : nameStarts.end
        guard textStart + reader.rest.count == namesCount else { throw Malformed() }
        if spellsNames { spelled.bytes.part(from: textStart, count: reader.rest.count).copyMemory(from: reader.rest) }
        names = spellsNames ? Bytes(spelled.bytes).part(from: 0, count: namesCount) : reader.rest
        if isKept {
            try slices.unpackLead(from: frame.payload, into: spelled.bytes, after: namesCount)
            dictionary = Bytes(spelled.bytes).part(from: 0, count: namesCount + leadCount)
            let room = spelled.bytes.part(from: namesCount + leadCount, count: hintsCount)
            streamHints = StreamHints(names: names, starts: nameStarts, in: room)
        } else {
            dictionary = nil
            streamHints = StreamHints()
        }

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

    private static var objectSize: Int { 1280 }
    private static var searchedFieldsSize: Int { 512 }

    /// Roughly the memory that it takes.
    var byteCount: Int {
        Self.objectSize + unpacked.bytes.count + spelled.bytes.count + nameStarts.byteCount + tagStarts.byteCount
            + idStarts.byteCount + uuidStarts.byteCount + commitStarts.byteCount
    }

    func stream(numbered number: Int) -> Bytes { name(number) }
    func label(numbered number: Int) -> Bytes { name(streamCount &+ number) }
    func tag(numbered number: Int) -> Bytes { name(streamCount &+ labelCount &+ number) }

    /// A search for a stream stops at its first number, so an erase would miss events under a second one. No writer makes
    /// such a block, and to look on every read would cost too much.
    var namesEachStreamOnce: Bool {
        var seen = NameTable()
        return (0..<streamCount).allSatisfy { seen.intern(stream(numbered: $0)) == $0 }
    }

    func number(ofStream stream: Bytes) -> Int? {
        guard streamHints.bytes.isEmpty else {
            return streamHints.first(like: stream) { name($0).hasSameBytes(as: stream) }
        }
        guard stream.count >= 8, let text = names.baseAddress else {
            return (0..<streamCount).first { name($0).hasSameBytes(as: stream) }
        }
        // Names tend to differ at their ends.
        let ending = stream.loadUnaligned(fromByteOffset: stream.count - 8, as: UInt64.self)
        return nameStarts.first(among: streamCount) { number, end in
            end >= 8 && text.loadUnaligned(fromByteOffset: end &- 8, as: UInt64.self) == ending
                && name(number).hasSameBytes(as: stream)
        }
    }

    @inline(__always) func hasTag(at row: Int, where isWanted: (_ number: Int) -> Bool) -> Bool {
        (0..<tagCounts[row]).contains { isWanted(tags[tagStarts[row] + $0]) }
    }

    /// False if the event's id is generated or derived.
    @inline(__always) func hasGivenID(at row: Int) -> Bool { idForms[row] != 0 || idCounts[row] > 0 }

    /// Lends `body` the id that the event came with, which is empty if its id is generated or derived.
    @inline(__always) func withGivenID<Result>(at row: Int, _ body: (Bytes) -> Result) -> Result {
        guard let letters = uuidLetters(at: row) else {
            return body(idStarts.isEmpty ? .none : names.part(from: idStarts[row], count: idCounts[row]))
        }
        return withUnsafeTemporaryAllocation(byteCount: CanonicalUUID.textSize, alignment: 8) { text in
            CanonicalUUID(stored: storedUUID(at: row), letters).spell(into: text)
            return body(Bytes(text))
        }
    }

    /// Nil unless the event's given id is stored as a UUID.
    @inline(__always) func uuidLetters(at row: Int) -> Hex.Letters? {
        switch idForms[row] {
        case IDForm.textOrNone.rawValue: nil
        case IDForm.lowerCaseUUID.rawValue: .lower
        default: .upper
        }
    }

    @inline(__always) func storedUUID(at row: Int) -> Bytes {
        let start = uuidStarts.isEmpty ? row * CanonicalUUID.storedSize : uuidStarts[row]
        return uuids.part(from: start, count: CanonicalUUID.storedSize)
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
