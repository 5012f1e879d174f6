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
        guard !target.name.isEmpty else { return }
        try remove(naming: target.name, with: writer) { bytes, origin in
            target.name.withBytes(bytes.holds)
                || Self.frames(in: bytes, from: origin ?? 0).contains { frame in
                    (try? Block(envelopeOf: frame)).flatMap { EventRun($0, matching: target.query) } != nil
                }
        }
    }

    /// The same for a forgetting, which leaves the crash reports that do not concern its subject.
    ///
    /// - Parameter isInLog: Whether the log has values about it. All that was cut out of segments then goes unread.
    func remove(about subject: String, isInLog: Bool, with writer: LogWriter) throws {
        let everywhere = Alteration(from: 1, through: Limits.position, epoch: .first, job: .forget(subject: subject))
        try remove(naming: subject, with: writer) { bytes, origin in
            // A file of inputs is no JSON, so a backslash there is no sign of an escape in the subject.
            guard let origin else { return JSON(subject).bytes.withUnsafeBytes(bytes.holds) }
            return isInLog || subject.withBytes(bytes.holds)
                || Self.frames(in: bytes, from: origin).contains { frame in
                    (try? Block(whole: frame))?.unerased(everywhere).isEmpty == false
                }
        }
    }

    /// - Parameter isGuilty: Is given a file's bytes, and where they began in their segment if they are from one.
    private func remove(naming name: String, with writer: LogWriter, where isGuilty: (Bytes, _ origin: Int?) -> Bool)
        throws
    {
        func remove(_ names: [String], in folder: Folder) throws {
            let guilty = try names.filter { name in
                guard let file = try unlessMissing({ try folder.open(name, for: .reading) }) else { return false }
                var content = ByteBuffer()
                try file.read(file.status().size, at: 0, into: &content)
                let origin = Self.origin(ofSetAside: name)
                guard let key = folder.dataKey else { return isGuilty(content.bytes, origin) }
                // Drafts and the pieces of encrypted segments cannot be looked into, so they go.
                guard origin == nil, !Folder.isTemporary(name) else { return true }
                return RecordRow(content.bytes, under: key).records.contains {
                    $0.withUnsafeBytes { isGuilty($0, nil) }
                }
            }
            if !guilty.isEmpty { try folder.removeDurably(where: guilty.contains) }
        }
        // A failed commit may still lie past the end of the log. This sets it aside.
        try writer.clearTail()
        let folder = log.folder
        try remove(try folder.list().filter(Folder.isTemporary), in: folder)
        try remove(try folder.setAside.list(), in: folder.setAside)
        guard try folder.setAside.list().contains(where: { Self.origin(ofSetAside: $0) != nil }) else { return }
        log.diagnostics.warnOnce(
            "\(folder.setAside.path) holds bytes from a repair or a torn write. What can be read of them does not name "
                + "\(name.debugDescription), so they were left. Delete that folder if the rest might.")
    }

    /// The frames of events whose headers are intact. They are compressed, so a search of the bytes does not see into them.
    ///
    /// - Parameter origin: Where these bytes began in their segment, which each frame's header is bound to.
    private static func frames(in bytes: Bytes, from origin: Int) -> [Frame] {
        var frames: [Frame] = []
        var offset = 0
        while let marker = bytes.part(from: offset).offset(of: UInt8(truncatingIfNeeded: FrameHeader.marker)) {
            let start = offset + marker
            offset = start + 1
            guard origin + start >= 0, let header = FrameHeader(bytes.part(from: start), at: origin + start),
                header.kind == .events
            else { continue }
            let body = bytes.part(from: start + FrameHeader.size).prefix(header.frameSize - FrameHeader.size)
            frames.append(Frame(header: header, body: Bytes(rebasing: body), owner: .empty))
        }
        return frames
    }

    /// The offset that a file's first byte would have had in its segment. Nil unless its name is that of bytes which were
    /// set aside: the segment's name, their offset and a time.
    private static func origin(ofSetAside name: String) -> Int? {
        let parts = name.split(separator: "-")
        guard parts.count >= 3, Segment.first(named: String(parts[0])) != nil else { return nil }
        return Int(parts[1]).flatMap { (0...Limits.position).contains($0) ? $0 - FileKind.preambleSize : nil }
    }
}
