/// The number of the message that a cache must reach before it may answer again.
///
/// A cache that is behind takes in revised messages before it comes to their intent. In between it shows no one moment of the
/// log: half of an erase, or a gap with no base states. The number is kept in a file, since it may be cut off there.
struct AwaitedMessage {
    static var fileName: String { "awaited" }

    let folder: Folder

    /// Call it under the lock, before writing anything that a revision has made.
    func raise(to sequence: Int) throws {
        guard sequence > 0, try sequence > read() else { return }
        let record = FileKind.cache.record { $0.append(u64: sequence) }
        try folder.replace(Self.fileName, with: record.bytes)
    }

    func isReached(by log: LogReader) throws -> Bool {
        try !log.active.segment.header.belongsToCache || read() <= log.active.end.sequence
    }

    var refusal: EventStoreError {
        EventStoreError(
            .unavailable,
            "\(folder.path) was interrupted as it caught up with an erase or a prune, and needs its shared log to finish. If that is "
                + "gone for good, copy the folder, and remove its file \(Self.fileName) to read it as it stands.")
    }

    private func read() throws -> Int {
        try unlessMissing { try folder.open(Self.fileName, for: .reading) }.flatMap { file in
            try FileKind.cache.parse(file, named: Self.fileName) { try $0.u64() }
        } ?? 0
    }
}
