/// A file that holds nothing, and keeps a little room on the disk. Pruning is the way out of a full disk, and it must
/// write before it can delete. So must a consumer or a read model that holds the prune back.
struct ReservedSpace: Sendable {
    static var fileName: String { "reserve" }

    /// Less than this would not hold the headers and the intent that any prune writes.
    private static var leastBytes: Int { 32 << 10 }
    private static var mostBytes: Int { 256 << 10 }
    /// A segment's tombstones may take this many times the room of its events, if each of those has a stream of its own.
    private static var tombstoneFactor: Int { 4 }
    /// It takes no more than one part in this many of a size that the store is to keep to.
    private static var partsOfLimit: Int { 8 }
    /// Two blocks of most disks. Any store that has a cursor keeps at least this much.
    private static var loanBytes: Int { 8 << 10 }

    private let folder: Folder
    private let size: Int
    /// A log that is smaller than this has no segment to give up, or would be mostly reserve.
    private let leastLogBytes: Int
    private let isGivenUp = Guarded(false)

    init(in folder: Folder, segmentBytes: Int, sizeLimit: Int?) {
        let wanted = min(Self.tombstoneFactor * min(segmentBytes, Self.mostBytes), Self.mostBytes)
        let allowed = min(wanted, (sizeLimit ?? .max) / Self.partsOfLimit)
        self.folder = folder
        size = allowed < Self.leastBytes || segmentBytes < Self.leastBytes / 2 ? 0 : allowed
        leastLogBytes = min(Self.partsOfLimit * size, 2 * min(segmentBytes, Int.max / 2))
    }

    /// Whether a store that is to keep to this size can afford one.
    func suits(sizeLimit: Int) -> Bool { sizeLimit >= Self.partsOfLimit * size }

    /// Makes the file unless it is there, or this handle has given it up.
    func restore() throws {
        try isGivenUp.withLock { isGivenUp in
            guard !isGivenUp, try folder.size(of: Self.fileName) < size else { return }
            if try Segment.byteCount(in: folder) >= leastLogBytes { try Self.grow(to: size, in: folder) }
        }
    }

    /// Removes the file for as long as this handle is open, so that no background work takes the store past a size again.
    func giveUp() throws {
        isGivenUp.withLock { $0 = true }
        try release()
    }

    func release() throws { try folder.removeDurably { $0 == Self.fileName } }

    /// Runs work that replaces one small file. On a full disk, it lends that work the room for the second copy.
    static func lending<Result>(in store: Folder, to work: () throws -> Result) throws -> Result {
        let size = try store.size(of: fileName)
        // The file only saves trouble later, so nothing fails for want of it.
        defer { try? grow(to: max(size, loanBytes), in: store) }
        do {
            return try work()
        } catch let error as EventStoreError where error.isDiskFull {
            guard let file = try unlessMissing({ try store.open(fileName, for: .writing) }) else { throw error }
            try file.truncate(to: max(size - loanBytes, 0))
            return try work()
        }
    }

    private static func grow(to size: Int, in store: Folder) throws {
        let present = try store.size(of: fileName)
        guard present < size else { return }
        var content = ByteBuffer(capacity: size - present)
        if present == 0 { FileKind.reserve.writePreamble(to: &content) }
        // Some file systems store zeros in no room.
        let seed = store.files.random()
        while present + content.count < size {
            content.append(littleEndian: XXHash.hash(UInt64(content.count), seed: seed))
        }
        try store.open(fileName, for: .creating).write(content.bytes, at: present)
    }
}
