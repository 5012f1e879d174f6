/// The notes of a shared log. With a key, the server can read neither them nor their names.
struct SharedShelf: RemoteShelf {
    let link: SharedLink
    let log: any RevisableLog

    var isShared: Bool { true }
    var machine: String { link.sharing.machine }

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
