/// Sorted tombstones, a frame to a page: those of the first segment, or those of one file.
final class TombstonePages: Sendable {
    private struct State {
        var segment: Segment?
        var loaded: [Int: TombstonePage] = [:]
        /// Searches that found nothing.
        var misses = 0
        var filter: KeyFilter?
    }

    /// 12 MB of tombstones.
    private static var loadedLimit: Int { 512 }
    /// After this many misses for each page, a filter would have paid for itself. A load of new streams has nothing else.
    private static var missesPerPage: Int { 4 }
    /// Every page of a file but its last is full, so each one's place follows from its number.
    static func fullPageBytes(isEncrypted: Bool) -> Int {
        FrameHeader.size + Tombstone.perFrame * Tombstone.size + (isEncrypted ? FrameKey.leastOverhead : 0)
    }

    static func offset(ofPage page: Int, isEncrypted: Bool) -> Int {
        (isEncrypted ? SegmentHeader.encryptedSize : SegmentHeader.size) + page
            * fullPageBytes(isEncrypted: isEncrypted)
    }

    let count: Int
    /// Nil for the pages of the first segment.
    let file: TombstoneFile?
    private let offset: @Sendable (_ page: Int, _ isEncrypted: Bool) -> Int
    private let open: @Sendable () throws -> Segment
    private let state = Guarded(State())

    init(at offsets: [Int], in segment: Segment) {
        count = offsets.count
        file = nil
        offset = { page, _ in offsets[page] }
        open = { segment }
    }

    /// The file is opened when a page is first asked for.
    init(of file: TombstoneFile, in folder: Folder) {
        count = file.pageCount
        self.file = file
        offset = Self.offset(ofPage:isEncrypted:)
        open = {
            let segment = try Segment(first: 1, through: 0, named: file.name, in: folder)
            guard segment.header.id == file.id else {
                throw EventStoreError(Damage(file: file.name, from: 1, through: 0, "belongs to another log"))
            }
            return segment
        }
    }

    func segment() throws -> Segment { try state.withLock { try segment(&$0) } }

    func page(_ number: Int) throws -> [Tombstone] { try read(number, from: segment(), as: Tombstone.all) }

    func find(_ key: Tombstone.Key) throws -> Tombstone? {
        try state.withLock { state in
            guard count > 0, state.filter?.mayHold(key.short) != false else { return nil }
            if let found = try search(for: key, &state) { return found }
            state.misses += 1
            // A damaged page fails only the searches that need it, so it leaves no filter and is not tried again.
            if state.misses == count * Self.missesPerPage { state.filter = try? makeFilter(from: segment(&state)) }
            return nil
        }
    }

    /// It reads every page.
    func filter() throws -> KeyFilter { try makeFilter(from: segment()) }

    private func makeFilter(from segment: Segment) throws -> KeyFilter {
        let filter = KeyFilter(capacity: count * Tombstone.perFrame)
        for number in 0..<count {
            let page = try read(number, from: segment, as: TombstonePage.init)
            for index in 0..<page.count { filter.insert(page.key(at: index).short) }
        }
        return filter
    }

    /// Keys are hashes, so they are spread evenly, and the first guess at a page is right or next to it.
    private func search(for key: Tombstone.Key, _ state: inout State) throws -> Tombstone? {
        var candidates = 0..<count
        var number = Int(key.hash.multipliedFullWidth(by: UInt64(count)).high)
        while candidates.contains(number) {
            let page = try load(number, &state)
            if key < page.key(at: 0) {
                candidates = candidates.lowerBound..<number
                number -= 1
            } else if key > page.key(at: page.count - 1) {
                candidates = number + 1..<candidates.upperBound
                number += 1
            } else {
                let index = (0..<page.count).partitionPoint { page.key(at: $0) >= key }
                guard index < page.count, page.key(at: index) == key else { return nil }
                guard let found = try? page.tombstone(at: index) else { throw Self.damage(in: try segment(&state)) }
                return found
            }
        }
        return nil
    }

    private func segment(_ state: inout State) throws -> Segment {
        let segment = try state.segment ?? open()
        state.segment = segment
        return segment
    }

    private func load(_ number: Int, _ state: inout State) throws -> TombstonePage {
        if let known = state.loaded[number] { return known }
        let page = try read(number, from: segment(&state), as: TombstonePage.init)
        // Searches fall on all pages alike, so the first ones serve as well as any.
        if state.loaded.count < Self.loadedLimit { state.loaded[number] = page }
        return page
    }

    private func read<Page>(_ number: Int, from segment: Segment, as parse: (Frame) -> Page?) throws -> Page {
        let start = offset(number, segment.header.isEncrypted)
        let size = Self.fullPageBytes(isEncrypted: segment.header.isEncrypted)
        var window = segment.window(limit: start + size)
        window.expect(size)
        guard let page = try window.frame(at: start).flatMap(parse) else { throw Self.damage(in: segment) }
        return page
    }

    private static func damage(in segment: Segment) -> EventStoreError {
        EventStoreError(Damage(file: segment.name, from: 1, through: 0, "fails a checksum"))
    }
}
