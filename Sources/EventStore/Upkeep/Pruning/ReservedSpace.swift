/// A file that holds nothing, and keeps a little room on the disk. Pruning is the way out of a full disk, and it must
/// write before it can delete.
struct ReservedSpace: Sendable {
    static var fileName: String { "reserve" }

    private let folder: Folder
    private let size: Int

    init(in folder: Folder, segmentBytes: Int) {
        (self.folder, size) = (folder, segmentBytes < 16 << 10 ? 0 : min(max(segmentBytes / 8, 32 << 10), 256 << 10))
    }

    /// Whether a store of this size should have one. In a small store it would be a large part.
    func suits(storeOf bytes: Int) -> Bool { bytes >= 8 * size }

    /// Makes the file unless it is there.
    func restore() throws {
        guard try folder.size(of: Self.fileName) < size, suits(storeOf: try Segment.byteCount(in: folder)) else {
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
