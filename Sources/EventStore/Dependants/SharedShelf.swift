/// The notes of a shared log. With a key, the server can read neither them nor their names.
struct SharedShelf: Shelf {
    /// An empty file in a cache's folder `cursors`. It tells a handle without the shared log that the list is elsewhere.
    static var signName: String { "shared" }

    let link: SharedLink
    let log: any RevisableLog

    var isShared: Bool { true }

    init?(_ link: SharedLink?) {
        guard let link, let log = link.log as? any RevisableLog else { return nil }
        self.link = link
        self.log = log
    }

    func fileName(for text: String) throws -> String { Folder.fileName(for: text, under: try key()) }

    func list() throws -> [String] { try reading { try log.noteNames(within: $0.attemptLimit) }.sorted() }

    func contents(of name: String) throws -> [UInt8]? {
        let stored = try reading { try log.note(named: name, within: $0.attemptLimit) }
        guard let stored, let key = try key() else { return stored }
        return stored.withUnsafeBytes(key.decrypt) ?? []
    }

    func replace(_ name: String, with record: Bytes) throws {
        var stored = ByteBuffer()
        if let key = try key() { key.encrypt(record, to: &stored) } else { stored.append(record) }
        try link.asking { try log.setNote(Array(stored.bytes), named: name, within: $0.attemptLimit) }
    }

    func remove(_ names: [String]) throws {
        for name in names { try link.asking { try log.setNote(nil, named: name, within: $0.attemptLimit) } }
    }

    /// The log's first key, which outlasts every change of the user's.
    private func key() throws -> FileKey? {
        link.cipher.hasKey ? try reading { try link.cipher.keys(by: $0).all[0].fileKey } : nil
    }

    private func reading<Result>(_ attempt: (Deadline) throws -> Result) throws -> Result {
        try link.asking(within: link.readPatience, attempt)
    }
}

extension Folder {
    func signSharedShelf() throws {
        guard try unlessMissing({ try cursors.asStored.open(SharedShelf.signName, for: .reading) }) == nil else {
            return
        }
        // A folder with anything but a segment in it would not pass for a new store after a power cut.
        try sync()
        try cursors.create()
        _ = try cursors.open(SharedShelf.signName, for: .creating)
    }
}

/// Stands in where a cache has been opened without the shared log that keeps its list.
struct AbsentShelf: Shelf {
    let path: String

    var isShared: Bool { true }

    private var refusal: EventStoreError {
        EventStoreError(
            .unavailable, "The cursors of \(path) are kept in its shared log. Name its cluster to use them.")
    }

    func fileName(for text: String) throws -> String { throw refusal }
    func list() throws -> [String] { throw refusal }
    func contents(of name: String) throws -> [UInt8]? { throw refusal }
    func replace(_ name: String, with record: Bytes) throws { throw refusal }
    func remove(_ names: [String]) throws { throw refusal }
}
