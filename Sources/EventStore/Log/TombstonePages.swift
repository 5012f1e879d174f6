/// Sorted tombstones, a frame to a page: those of the first segment, or those of one file.
final class TombstonePages: Sendable {
    private struct State {
        var segment: Segment?
        var loaded: [Int: [Tombstone]] = [:]
    }

    /// 12 MB of tombstones.
    private static var loadedLimit: Int { 512 }
    /// Every page of a file but its last is full, so each one's place follows from its number.
    static var fullPageBytes: Int { FrameHeader.size + Tombstone.perFrame * Tombstone.size }

    let count: Int
    /// Nil for the pages of the first segment.
    let file: TombstoneFile?
    private let offset: @Sendable (_ page: Int) -> Int
    private let open: @Sendable () throws -> Segment
    private let state = Guarded(State())

    init(at offsets: [Int], in segment: Segment) {
        count = offsets.count
        file = nil
        offset = { offsets[$0] }
        open = { segment }
    }

    /// The file is opened when a page is first asked for.
    init(of file: TombstoneFile, in folder: Folder) {
        count = file.pageCount
        self.file = file
        offset = { SegmentHeader.size + $0 * Self.fullPageBytes }
        open = {
            let segment = try Segment(first: 1, through: 0, named: file.name, in: folder)
            guard segment.header.id == file.id else {
                throw EventStoreError(Damage(file: file.name, from: 1, through: 0, "belongs to another log"))
            }
            return segment
        }
    }

    func segment() throws -> Segment { try state.withLock { try segment(&$0) } }

    func page(_ number: Int) throws -> [Tombstone] { try read(number, from: segment()) }

    /// Keys are hashes, so they are spread evenly, and the first guess at a page is right or next to it.
    func find(_ key: Tombstone.Key) throws -> Tombstone? {
        try state.withLock { state in
            var candidates = 0..<count
            var number = Int(key.hash.multipliedFullWidth(by: UInt64(count)).high)
            while candidates.contains(number) {
                let page = try load(number, &state)
                if key < page[0].key {
                    candidates = candidates.lowerBound..<number
                    number -= 1
                } else if key > page[page.count - 1].key {
                    candidates = number + 1..<candidates.upperBound
                    number += 1
                } else {
                    let found = page[page.indices.partitionPoint { page[$0].key >= key }]
                    return found.key == key ? found : nil
                }
            }
            return nil
        }
    }

    private func segment(_ state: inout State) throws -> Segment {
        let segment = try state.segment ?? open()
        state.segment = segment
        return segment
    }

    private func load(_ number: Int, _ state: inout State) throws -> [Tombstone] {
        if let known = state.loaded[number] { return known }
        let page = try read(number, from: segment(&state))
        if state.loaded.count >= Self.loadedLimit { state.loaded = [:] }
        state.loaded[number] = page
        return page
    }

    private func read(_ number: Int, from segment: Segment) throws -> [Tombstone] {
        let start = offset(number)
        var window = segment.window(limit: start + Self.fullPageBytes)
        window.expect(Self.fullPageBytes)
        guard let page = try window.frame(at: start).flatMap(Tombstone.all(in:)) else {
            throw EventStoreError(Damage(file: segment.name, from: 1, through: 0, "fails a checksum"))
        }
        return page
    }
}
