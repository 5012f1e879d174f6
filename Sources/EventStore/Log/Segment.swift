/// One open file of the log. It stays readable even after a repack has replaced it.
final class Segment: Sendable {
    /// A frame whose place is known.
    struct Landmark {
        /// Frames closer together than this are found by walking.
        static var spacing: Int { 4096 }

        let first, last, offset, size: Int

        var count: Int { last - first + 1 }
    }

    let header: SegmentHeader
    /// The checksum of `header`. Each frame repeats it as `segmentChecksum`, beside the checksum of its own header.
    let headerChecksum: UInt32
    let access: FrameAccess
    /// As they were when it was opened. There are none unless it is encrypted.
    let slots: [KeySlot?]
    let file: any File
    let name: String
    /// In order. Scans and searches leave these behind, so a store needs no table of frames on disk.
    private let landmarks = Guarded<[Landmark]>([])
    /// The catalog of names, as it stands up to an offset.
    let knownNames = Guarded<(offset: Int, names: NameCatalog)?>(nil)

    var first: Int { header.first }
    var start: LogEnd { LogEnd(startOf: header, headerChecksum: headerChecksum) }

    /// Opens the segment that starts at `first`. If it cannot be used, positions up to `last` are named as damaged.
    /// Pass 0 if it is not known where the segment ends. A file that is only laid out as a segment has a name of its own.
    init(first: Int, through last: Int, named ownName: String? = nil, in folder: Folder) throws {
        let name = ownName ?? Self.name(first: first)
        func damage(_ cause: String) -> EventStoreError {
            EventStoreError(Damage(file: name, from: first, through: last, cause))
        }
        guard let file = try unlessMissing({ try folder.open(name, for: .reading) }) else { throw damage("is missing") }
        guard let start = try SegmentStart(file, named: name) else { throw damage("has a bad header") }
        guard start.header.first == first else { throw damage("holds another part of the log") }
        self.file = file
        self.name = name
        header = start.header
        headerChecksum = start.headerChecksum
        slots = start.slots
        access = try folder.keyring.access(to: start)
        // A file is opened when it is first needed. A key that has been changed by then is no damage.
        if access.isRefused { try folder.requireFittingKey() }
    }

    static func name(first: Int) -> String {
        let digits = String(first)
        return String(repeating: "0", count: max(0, 16 - digits.count)) + digits + ".log"
    }

    /// The first positions of the segments in a folder, in order.
    static func list(in folder: Folder) throws -> [Int] { try Leftovers(in: folder).live }

    static func byteCount(in folder: Folder) throws -> Int {
        try list(in: folder).reduce(0) { try $0 + folder.size(of: name(first: $1)) }
    }

    static func first(named name: String) -> Int? {
        let digits = name.utf8.prefix(16)
        guard name.utf8.count == 20, name.hasSuffix(".log"), digits.allSatisfy({ $0 &- UInt8(ascii: "0") < 10 }) else {
            return nil
        }
        let first = digits.reduce(0) { 10 * $0 + Int($1 & 0x0F) }
        return (1...Limits.position).contains(first) ? first : nil
    }

    func window(limit: Int) -> FrameWindow {
        FrameWindow(file, headerChecksum: headerChecksum, access: access, limit: limit)
    }

    /// The seal that the file ends with, if it does.
    func seal() throws -> Seal? { try FrameWindow.seal(of: file, headerChecksum: headerChecksum, access: access) }

    var sealSize: Int { Seal.frameSize(isEncrypted: header.isEncrypted) }

    /// The key that new frames are written under. Nil if it is plain.
    func keyForWriting(in folder: Folder) throws -> FrameKey? {
        guard header.isEncrypted, access.key == nil else { return access.key }
        throw folder.needsKeyToFinish
    }

    /// Whether the file reaches `offset` and no frame starts there.
    func hasNoFrame(at offset: Int) throws -> Bool {
        try file.withBytes(5, at: offset - 1) { !$0.isEmpty && $0.part(from: 1).isAllZeros }
    }

    /// The bytes from which to walk to the frame that holds `position`. The frames end with `last`, at the window's limit.
    ///
    /// Events tend to be of a size, so a few guesses usually find it. Where they do not, it bisects the rest. A good
    /// guess leaves the whole frame in the window.
    func search(for position: Int, through last: Int, in window: inout FrameWindow) throws -> Range<Int> {
        var (below, above) = landmarks.withLock { known -> (Landmark?, Landmark?) in
            let next = known.indices.partitionPoint { known[$0].first > position }
            return (next > 0 ? known[next - 1] : nil, next < known.count ? known[next] : nil)
        }
        let limit = window.limit
        var high = min(above?.offset ?? limit, limit)
        // A frame starts up to its own size before the guess, and its neighbours tell that size.
        var guessesLeft = 6
        var lean = -max((below ?? above)?.size ?? 0, Landmark.spacing)
        while true {
            if let below, position <= below.last { return below.offset..<below.offset + below.size }
            let low = below.map { $0.offset + $0.size } ?? header.end
            guard high - low > 4 * Landmark.spacing else { return low..<max(low, high) + Landmark.spacing }
            // The next frames are probably much like the one below. Reading two of them costs less than a guess.
            if let below, below.count > 0, case let frames = (position - below.first) / below.count, frames <= 2 {
                return low..<low + frames * below.size * 17 / 16
            }
            var middle = low + (high - low) / 2
            if guessesLeft > 0 {
                let start = below.map { $0.last + 1 } ?? first
                let share = Double(position - start) / Double(max((above?.first ?? last + 1) - start, 1))
                let guess = low + Int(min(max(share, 0), 1) * Double((above?.offset ?? limit) - low))
                middle = min(max(min(guess, high) + lean, low), high - Landmark.spacing)
                guessesLeft -= 1
            }
            window.expect(2 * abs(lean))
            let found = try window.nextHeader(in: middle..<high).map { remember($0.header, at: $0.offset) }
            let isBelow = found.map { $0.first <= position } ?? false
            if isBelow {
                below = found
            } else {
                above = found ?? above
                high = middle
            }
            // A large frame starts well before the guess. Among small ones, aim past it to close in from both sides.
            let size = found?.size ?? -2 * min(lean, 0)
            lean = isBelow && size < Landmark.spacing ? Landmark.spacing : -max(size, Landmark.spacing)
        }
    }

    /// Where the frame that holds `position` ends, if a landmark tells.
    func knownEnd(ofFrameHolding position: Int) -> Int? {
        landmarks.withLock { known in
            let index = known.indices.partitionPoint { known[$0].last >= position }
            return index < known.count && known[index].first <= position ? known[index].offset + known[index].size : nil
        }
    }

    /// Notes where a durable frame is.
    @discardableResult func remember(_ header: FrameHeader, at offset: Int) -> Landmark {
        let landmark = Landmark(first: header.first, last: header.last, offset: offset, size: header.frameSize)
        landmarks.withLock { known in
            let next = known.indices.partitionPoint { known[$0].offset > offset }
            if next == 0 || offset - known[next - 1].offset >= min(Landmark.spacing, max(known[next - 1].size, 1024)) {
                known.insert(landmark, at: next)
            }
        }
        return landmark
    }
}

/// The segment that takes new commits, and where the durable log ends in it.
struct ActiveSegment: Sendable {
    let segment: Segment
    var end: LogEnd

    var hasEvents: Bool { end.position >= segment.first }
}
