/// Where the list of dependants is kept: small files, each read and written whole.
///
/// A store has them in its folder. The caches of a log that can be pruned have them in that log, so that a prune on one machine
/// knows what all the others need.
protocol Shelf: Sendable {
    /// Whether other machines write to it too.
    var isShared: Bool { get }

    /// The start of the names of the files that belong to something with this name.
    func fileName(for text: String) throws -> String
    /// In order.
    func list() throws -> [String]
    /// Nil if the file is missing. It is empty if it does not decrypt.
    func contents(of name: String) throws -> [UInt8]?
    /// Returns once that is durable.
    func replace(_ name: String, with record: Bytes) throws
    /// Returns once that is durable.
    func remove(_ names: [String]) throws
}

/// The folder `cursors` of a store.
///
/// Encrypting or decrypting the store gives each file another name. A handle that has been overtaken by that would find no cursor,
/// and its consumer would start over. So it asks before it believes that a file is missing or unreadable.
struct FolderShelf: Shelf {
    let store: Folder

    var isShared: Bool { false }
    private var folder: Folder { store.cursors }

    func fileName(for text: String) -> String { folder.fileName(for: text) }

    func list() throws -> [String] {
        let names = try folder.list()
        try folder.requireUnconverted()
        return names
    }

    func contents(of name: String) throws -> [UInt8]? {
        let contents = try unlessMissing { try folder.open(name, for: .reading) }.map { file in
            try file.withBytes(file.status().size, at: 0) { Array($0) }
        }
        if contents?.isEmpty != false { try folder.requireUnconverted() }
        return contents
    }

    func replace(_ name: String, with record: Bytes) throws {
        if try folder.size(of: name) == 0 { try folder.createDurably() }
        // Only a conversion takes a draft away. The next try then says so.
        func write() throws { try ReservedSpace.lending(in: store) { try folder.replace(name, with: record) } }
        try unlessMissing(write) ?? write()
    }

    func remove(_ names: [String]) throws {
        guard !names.isEmpty else { return }
        for name in names { try folder.remove(name) }
        try folder.sync()
        try folder.requireUnconverted()
    }
}

extension FileKind {
    /// Parses a file of a shelf. Nil if it is damaged.
    func parse<Value>(_ contents: [UInt8], onShelfAs name: String, _ body: (inout ByteReader) throws -> Value) throws
        -> Value?
    {
        try contents.withUnsafeBytes { try parse($0, from: "cursors/\(name)", body) }
    }
}
