/// The files that may hold events which are no part of the log: torn writes, what a repair gave up, the inputs of crashed
/// programs, and drafts.
///
/// An erase that changes the log removes them all. One that finds nothing in the log may be a typing mistake, and some of
/// these files are the only copy of what they hold. So it removes only those that name its target.
struct StrayCopies {
    private let log: OpenLog

    init(in log: OpenLog) { self.log = log }

    /// The caller holds the lock.
    func remove(mentioning target: EraseTarget, with writer: LogWriter) throws {
        // A failed commit may still lie past the end of the log. This sets it aside.
        try writer.clearTail()
        let folder = log.folder
        try remove(try folder.list().filter(Folder.isTemporary), in: folder, mentioning: target)
        try remove(try folder.setAside.list(), in: folder.setAside, mentioning: target)

        guard try folder.setAside.list().contains(where: { Self.origin(ofSetAside: $0) != nil }) else { return }
        log.diagnostics.warnOnce(
            "\(folder.setAside.path) holds bytes from a repair or a torn write. What can be read of them does not name "
                + "\(target.name.debugDescription), so they were left. Delete that folder if the rest might.")
    }

    private func remove(_ names: [String], in folder: Folder, mentioning target: EraseTarget) throws {
        let guilty = try names.filter { name in
            guard let file = try unlessMissing({ try folder.open(name, for: .reading) }) else { return false }
            var content = ByteBuffer()
            try file.read(file.status().size, at: 0, into: &content)
            return Self.mentions(target, in: content.bytes, from: Self.origin(ofSetAside: name) ?? 0)
        }
        if !guilty.isEmpty { try folder.removeDurably(where: guilty.contains) }
    }

    /// - Parameter origin: Where these bytes began in their segment, which each frame's header is bound to.
    private static func mentions(_ target: EraseTarget, in bytes: Bytes, from origin: Int) -> Bool {
        guard !target.name.isEmpty else { return false }
        if target.name.withBytes(bytes.holds) { return true }
        // Envelopes are compressed, so those that are intact have to be unpacked.
        var offset = 0
        while let marker = bytes.part(from: offset).offset(of: UInt8(truncatingIfNeeded: FrameHeader.marker)) {
            let start = offset + marker
            offset = start + 1
            guard origin + start >= 0, let header = FrameHeader(bytes.part(from: start), at: origin + start),
                header.kind == .events
            else { continue }
            let frame = Frame(header: header, body: bytes.part(from: start + FrameHeader.size), owner: .empty)
            if let block = try? Block(envelopeOf: frame), EventRun(block, matching: target.query) != nil { return true }
        }
        return false
    }

    /// The offset that a file's first byte would have had in its segment. Nil unless its name is that of bytes which were
    /// set aside: the segment's name, their offset and a time.
    private static func origin(ofSetAside name: String) -> Int? {
        let parts = name.split(separator: "-")
        guard parts.count >= 3, Segment.first(named: String(parts[0])) != nil else { return nil }
        return Int(parts[1]).flatMap { (0...Limits.position).contains($0) ? $0 - FileKind.preambleSize : nil }
    }
}
