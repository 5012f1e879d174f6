/// Which sealed segments are worth writing anew: one of small commits by itself, and small neighbours as one.
struct RepackPlan {
    /// A merge waits for this many segments, so that no event is rewritten for each new one.
    private static var mergeCount: Int { 8 }

    /// Each run becomes one segment. Oldest first.
    private(set) var runs: [[SegmentPlace]] = []
    /// The first segment that a later plan need look at. Those before it will stay as this plan leaves them.
    private(set) var unsettledFrom: Int
    /// What is wrong with the first segment that had to be passed over.
    private(set) var damage: EventStoreError?

    /// The small neighbours that the walk is in.
    private var neighbours: [(place: SegmentPlace, hasSmallCommits: Bool)] = []
    private var neighbourBytes = 0

    /// Looks at the segments from the one at `start`. A merged one will take up to `fullBytes`.
    init(in folder: Folder, from start: Int = 1, before active: Segment, fullBytes: Int) throws {
        unsettledFrom = active.first
        let smallBytes = fullBytes / Self.mergeCount
        let firsts = try Segment.list(in: folder).filter { (start..<active.first).contains($0) }
        for (first, next) in zip(firsts, firsts.dropFirst() + [active.first]) {
            do {
                let segment = try Segment(first: first, through: next - 1, in: folder)
                let place = SegmentPlace(first: first, last: next - 1, bytes: try segment.file.status().size)
                // Without its seal, the repack fails and says where.
                let hasSmallCommits = try segment.seal()?.isWorthRepacking(events: next - first) ?? true
                if place.bytes >= smallBytes || neighbourBytes + place.bytes > fullBytes {
                    endNeighbours()
                }
                neighbours.append((place, hasSmallCommits))
                neighbourBytes += place.bytes
                if place.bytes >= smallBytes { endNeighbours() }
            } catch let error as EventStoreError where error.kind == .damaged {
                // A segment that was pruned or merged a moment ago looks damaged too.
                if damage == nil, try Segment.list(in: folder).contains(first) { damage = error }
                endNeighbours()
            }
        }
        if let first = neighbours.first?.place.first { unsettledFrom = first }
        endNeighbours()
    }

    private mutating func endNeighbours() {
        if neighbours.count >= Self.mergeCount {
            runs.append(neighbours.map(\.place))
        } else {
            runs += neighbours.filter(\.hasSmallCommits).map { [$0.place] }
        }
        neighbours = []
        neighbourBytes = 0
    }
}

extension Seal {
    fileprivate func isWorthRepacking(events: Int) -> Bool {
        blocks > 1 && rawBytes / blocks < BlockPacker.targetBytes / 4 && events / blocks < BlockPacker.targetEvents / 4
    }
}
