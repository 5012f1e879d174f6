/// Reads the file that says where the durable log ends. It takes no lock, and changes nothing.
final class DurableEndFile: Sendable {
    private let folder: Folder
    /// Kept open, with the segment that it named last.
    private let opened = Guarded<(file: any File, segment: Segment)?>(nil)

    init(in folder: Folder) { self.folder = folder }

    /// What the file says, and the segment that it speaks of. Nil if either is missing or damaged. A key that does not
    /// fit is thrown.
    func read() throws -> (active: ActiveSegment, record: DurableEnd)? {
        guard let (record, file, keptSegment) = try readRecord() else { return nil }
        // The handle may have been given another key since it was refused.
        if let segment = keptSegment, record.describes(segment), !segment.access.isRefused {
            return (ActiveSegment(segment: segment, end: record.end), record)
        }
        let segment: Segment
        do {
            segment = try Segment(first: record.segment, through: 0, in: folder)
        } catch  where (error as? EventStoreError)?.refusesKey != true {
            return nil
        }
        guard record.describes(segment), record.store == segment.header.store else { return nil }
        opened.withLock { $0 = (file, segment) }
        return (ActiveSegment(segment: segment, end: record.end), record)
    }

    /// Needs no segment, so it has an answer even if the one that the file names has just been replaced.
    func epoch() throws -> Epoch? { try readRecord()?.record.end.epoch }

    private func readRecord() throws -> (record: DurableEnd, file: any File, keptSegment: Segment?)? {
        var kept = opened.withLock { $0 }
        if try kept?.file.status().isLinked == false { kept = nil }
        guard let file = try kept?.file ?? unlessMissing({ try folder.open(DurableEnd.fileName, for: .reading) }),
            // A read that overlaps a write can see half of each, so a bad one is tried again.
            let record = try DurableEnd.read(from: file) ?? DurableEnd.read(from: file)
        else { return nil }
        return (record, file, kept?.segment)
    }

    func closeFiles() { opened.withLock { $0 = nil } }
}

extension DurableEnd {
    init(_ active: ActiveSegment, bootID: UInt64, isRolling: Bool = false) {
        self.init(
            store: active.segment.header.store, segment: active.segment.first,
            headerChecksum: active.segment.headerChecksum, end: active.end, bootID: bootID, isRolling: isRolling,
            isEncrypted: active.segment.header.isEncrypted)
    }

    /// Nil if the file is empty, torn or damaged.
    static func read(from file: any File) throws -> DurableEnd? { try file.withBytes(size, at: 0, parse) }

    static func read(in folder: Folder) throws -> DurableEnd? {
        try unlessMissing { try folder.open(fileName, for: .reading) }.flatMap(read(from:))
    }

    func write(to file: any File) throws {
        let record = encoded()
        try file.write(record.bytes, at: 0)
    }

    func describes(_ other: Segment) -> Bool { segment == other.first && headerChecksum == other.headerChecksum }
}
