/// A file that holds nothing, and keeps a little room on the disk. Pruning is the way out of a full disk, and it must
/// write before it can delete.
struct ReservedSpace: Sendable {
    static var fileName: String { "reserve" }

    /// Less than this would not hold the headers and the intent that any prune writes.
    private static var leastBytes: Int { 32 << 10 }
    private static var mostBytes: Int { 256 << 10 }
    /// A segment's tombstones may take this many times the room of its events, if each of those has a stream of its own.
    private static var tombstoneFactor: Int { 4 }
    /// It takes no more than one part in this many of a size that the store is to keep to.
    private static var partsOfLimit: Int { 8 }

    private let folder: Folder
    private let size: Int
    /// A log that is smaller than this has no segment to give up, or would be mostly reserve.
    private let leastLogBytes: Int

    init(in folder: Folder, segmentBytes: Int, sizeLimit: Int?) {
        let wanted = min(Self.tombstoneFactor * min(segmentBytes, Self.mostBytes), Self.mostBytes)
        let allowed = min(wanted, (sizeLimit ?? .max) / Self.partsOfLimit)
        self.folder = folder
        size = allowed < Self.leastBytes || segmentBytes < Self.leastBytes / 2 ? 0 : allowed
        leastLogBytes = min(Self.partsOfLimit * size, 2 * min(segmentBytes, Int.max / 2))
    }

    /// Whether a store that is to keep to this size can afford one.
    func suits(sizeLimit: Int) -> Bool { sizeLimit >= Self.partsOfLimit * size }

    /// Makes the file unless it is there.
    func restore() throws {
        guard try folder.size(of: Self.fileName) < size, try Segment.byteCount(in: folder) >= leastLogBytes else {
            return
        }
        var content = ByteBuffer(capacity: size + 8)
        FileKind.reserve.writePreamble(to: &content)
        // Some file systems store zeros in no room.
        let seed = folder.files.random()
        while content.count < size { content.append(littleEndian: XXHash.hash(UInt64(content.count), seed: seed)) }
        try folder.open(Self.fileName, for: .creating).write(content.bytes, at: 0)
    }

    func release() throws { try folder.removeDurably { $0 == Self.fileName } }
}
