/// What is left of pruned and retracted events: the frames that the first segment begins with.
///
/// They are tombstones, then base states, and then a gap that stands in for the pruned positions. So the log still starts
/// at position 1, and whatever checks, copies or mends segments does the same for these.
final class Prologue: Sendable {
    private typealias Place = (header: FrameHeader, offset: Int)

    private struct Pages {
        var loaded: [Int: [Tombstone]] = [:]
        /// The last key of each page that has ever been read, which guides a search without reading it again.
        var lastKeys: [Int: Tombstone.Key] = [:]
    }

    /// 24 MB of tombstones.
    private static var loadedLimit: Int { 1024 }

    let segment: Segment
    let cut: Cut
    private let pagePlaces: [Place]
    private let basePlaces: [Place]
    private let pages = Guarded(Pages())

    /// Reads only the frames' headers, and the cut.
    init(of span: SealedSegments.Span) throws {
        segment = span.segment
        var (window, offset) = (segment.window(limit: span.limit), SegmentHeader.size)
        var (places, cut) = ([Place](), Cut.none)
        while offset < span.limit {
            window.expect(FrameHeader.size)
            guard let header = try window.header(at: offset) else {
                throw EventStoreError(Damage(file: segment.name, from: 1, through: 0, "has a bad frame header"))
            }
            guard header.kind.isInPrologue else { break }
            if header.kind == .pruned {
                guard let found = Cut(try window.frame(header, at: offset, withPayload: true)) else {
                    throw segment.damage(in: header)
                }
                cut = found
            }
            places.append((header, offset))
            offset += header.frameSize
        }
        self.cut = cut
        pagePlaces = places.filter { $0.header.kind == .tombstones }
        basePlaces = places.filter { $0.header.kind == .baseState }
    }

    /// False if a repair has lost some tombstones. Then the lack of one proves nothing.
    var hasEveryTombstone: Bool { pagePlaces.count >= cut.tombstoneFrames }

    var pageCount: Int { pagePlaces.count }

    func page(_ number: Int) throws -> [Tombstone] { try parse(pagePlaces[number], with: Tombstone.all(in:)) }

    func baseStates() throws -> [BaseState] { try basePlaces.map { try parse($0, with: BaseState.init) } }

    func tombstone(of subject: Tombstone.Subject, _ name: Bytes) throws -> Tombstone? {
        let key = Tombstone.Key(subject, name, store: segment.header.store)
        return try pages.withLock { pages in
            let number = try pagePlaces.indices.partitionPoint { number in
                try (pages.lastKeys[number] ?? load(number, into: &pages).last?.key ?? key) >= key
            }
            guard number < pageCount else { return nil }
            let page = try pages.loaded[number] ?? load(number, into: &pages)
            let found = page[page.indices.partitionPoint { page[$0].key >= key }]
            return found.key == key ? found : nil
        }
    }

    private func load(_ number: Int, into pages: inout Pages) throws -> [Tombstone] {
        let page = try page(number)
        if pages.loaded.count >= Self.loadedLimit { pages.loaded = [:] }
        (pages.loaded[number], pages.lastKeys[number]) = (page, page.last?.key)
        return page
    }

    private func parse<Value>(_ place: Place, with parse: (Frame) -> Value?) throws -> Value {
        var window = segment.window(limit: place.offset + place.header.frameSize)
        guard let value = parse(try window.frame(place.header, at: place.offset, withPayload: true)) else {
            throw segment.damage(in: place.header)
        }
        return value
    }
}
