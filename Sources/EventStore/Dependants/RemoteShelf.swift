/// A shelf that a server keeps for all the machines of a log.
protocol RemoteShelf: Shelf {
    /// What the others call this machine.
    var machine: String { get }
}

extension Folder {
    func signSharedShelf() throws {
        guard try unlessMissing({ try cursors.asStored.open(AbsentShelf.signName, for: .reading) }) == nil else {
            return
        }
        // A folder with anything but a segment in it would not pass for a new store after a power cut.
        try sync()
        try cursors.create()
        _ = try cursors.open(AbsentShelf.signName, for: .creating)
    }
}

/// Stands in where a cache has been opened without the shared log that keeps its list.
struct AbsentShelf: Shelf {
    /// An empty file in a cache's folder `cursors`. It tells a handle without the shared log that the list is elsewhere.
    static var signName: String { "shared" }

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
