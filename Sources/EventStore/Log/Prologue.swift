/// What is left of pruned and retracted events: the frames that the first segment begins with.
///
/// They are tombstones, the names of files with more of those, base states, and then a gap that stands in for the pruned
/// positions. So the log still starts at position 1, and whatever checks, copies or mends segments does the same for these.
final class Prologue: Sendable {
    private typealias Place = (header: FrameHeader, offset: Int)

    let segment: Segment
    let cut: Cut
    /// The newest tombstones, which stand in the segment itself.
    let ownPages: TombstonePages
    /// The others, oldest and largest first.
    let filedPages: [TombstonePages]
    private let basePlaces: [Place]
    private let entityPlaces: [Place]
    private let folder: Folder
    /// Nil until they are first asked for.
    private let knownEntityBases = Guarded<[EntityBase]?>(nil)

    /// Reads no tombstone and no base state.
    init(of span: SealedSegments.Span, in folder: Folder) throws {
        let segment = span.segment
        var window = segment.window(limit: span.limit)
        var offset = segment.header.end
        var places: [Place] = []
        while offset < span.limit {
            window.expect(FrameHeader.size)
            guard let header = try window.header(at: offset) else {
                throw EventStoreError(Damage(file: segment.name, from: 1, through: 0, "has a bad frame header"))
            }
            guard header.kind.isInPrologue else { break }
            places.append((header, offset))
            offset += header.frameSize
        }
        func all(_ kind: FrameHeader.Kind) -> [Place] { places.filter { $0.header.kind == kind } }
        self.segment = segment
        cut = try all(.pruned).map { try Self.parse($0, in: segment, with: Cut.init) }.last ?? .none
        ownPages = TombstonePages(at: all(.tombstones).map(\.offset), in: segment)
        filedPages = try all(.tombstoneFile).map {
            TombstonePages(of: try Self.parse($0, in: segment, with: TombstoneFile.init), in: folder)
        }
        basePlaces = all(.baseState)
        entityPlaces = all(.entityBase)
        self.folder = folder
    }

    var files: [TombstoneFile] { filedPages.compactMap(\.file) }

    /// Whether a repair has lost some tombstones.
    var hasLostTombstones: Bool {
        ownPages.count + filedPages.count < cut.tombstoneFrames || !files.allSatisfy(\.isWhole)
    }

    /// If not, the lack of a tombstone proves nothing.
    var hasEveryTombstone: Bool { !hasLostTombstones && !cut.hasForgottenNames }

    func baseStates() throws -> [BaseState] {
        try basePlaces.map { try Self.parse($0, in: segment, with: BaseState.init) } + entityBases().map(\.base)
    }

    /// It reads no other base state.
    func entityBases() throws -> [EntityBase] {
        try knownEntityBases.withLock { known in
            let bases =
                try known
                ?? entityPlaces.compactMap {
                    EntityBase(try Self.parse($0, in: segment, with: BaseState.init), in: folder)
                }
            known = bases
            return bases
        }
    }

    /// The names of the files that belong to it.
    func fileNames() throws -> [String] { try files.map(\.name) + entityBases().flatMap(\.table.files).map(\.name) }

    /// A name that was pruned again and again may stand in several places, each with a part of the truth.
    func tombstone(of subject: Tombstone.Subject, _ name: Bytes) throws -> Tombstone? {
        let key = Tombstone.Key(subject, name, store: segment.header.logID)
        var found = try ownPages.find(key)
        for pages in filedPages {
            guard var older = try find(key, inFile: pages) else { continue }
            if let found { older.merge(found) }
            found = older
        }
        return found
    }

    /// The last pruned position with this name, or 0.
    func lastPosition(of subject: Tombstone.Subject, _ name: [UInt8]) throws -> Int {
        try name.withUnsafeBytes { try tombstone(of: subject, $0)?.position ?? 0 }
    }

    /// Whether each tag of the stream's pruned events has a tombstone that names the stream too.
    func knowsTags(inStream stream: [UInt8]) throws -> Bool {
        try hasEveryTombstone
            && (lastPosition(of: .stream, stream) == 0
                || lastPosition(of: .watchedStream, stream) == cut.point.position)
    }

    /// A file is opened when it is first needed. By then a later prune may have replaced this segment, and merged the file
    /// into another.
    private func find(_ key: Tombstone.Key, inFile pages: TombstonePages) throws -> Tombstone? {
        do {
            return try pages.find(key)
        } catch let error as EventStoreError where error.kind == .damaged {
            if try segment.file.status().isLinked { throw error }
            throw EventStoreError(prunedWhileReading: cut.point.position + 1)
        }
    }

    private static func parse<Value>(_ place: Place, in segment: Segment, with parse: (Frame) -> Value?) throws -> Value
    {
        var window = segment.window(limit: place.offset + place.header.frameSize)
        guard let value = parse(try window.frame(place.header, at: place.offset, withPayload: true)) else {
            throw segment.damage(in: place.header)
        }
        return value
    }
}
