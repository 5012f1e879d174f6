/// One directory of a store, and the few ways in which files safely enter and leave it.
package struct Folder: Sendable {
    static var temporarySuffix: String { ".tmp" }
    /// Starts the name that a new file or directory has until it has been given its owner.
    static var interimPrefix: String { ".making-" }
    /// What file managers, file systems and version control leave in a folder that people call empty.
    private static let clutter: Set = [
        ".DS_Store", ".localized", ".Spotlight-V100", ".fseventsd", ".Trashes", ".TemporaryItems", "Icon\r",
        ".directory",
        "lost+found", "Thumbs.db", "desktop.ini", "System Volume Information", "$RECYCLE.BIN", ".gitkeep", ".keep",
    ]

    /// Which of an encrypted store's keys the files in a folder are under.
    private enum Protection {
        /// Segments see to their own encryption, and the other files here hold nothing.
        case none
        case dataKey, lastingKey
    }

    let files: any FileSystem
    let path: String
    private(set) var keyring = Keyring.none
    private var protection = Protection.none
    /// If it is not empty, the folder consists of those files of the directory whose names begin with it.
    private var prefix = ""

    init(_ path: String, in files: any FileSystem) {
        var trimmed = path
        while trimmed.utf8.count > 1, trimmed.utf8.last == UInt8(ascii: "/") { trimmed.removeLast() }
        self.path = trimmed
        self.files = files
    }

    /// The folder of a store. Its path is absolute, since the working directory may change while it is in use.
    init(store path: String, in files: any FileSystem, keyring: Keyring = .none) throws {
        let plain = Folder(try files.absolutePath(path), in: files)
        self.init(plain.path, in: files.forStore(at: plain.path))
        self.keyring = keyring
    }

    var index: Folder { prefix.isEmpty ? child("index", .dataKey) : snapshots.part(named: prefix) }
    var snapshots: Folder { child("snapshots", .dataKey) }
    var cursors: Folder { child("cursors", .lastingKey) }
    /// Its files are written in place or copied from segments, so their writers see to their encryption.
    package var setAside: Folder { child("set-aside", .none) }
    var parent: Folder { Folder(Self.parent(of: path), in: files) }

    private func child(_ name: String, _ protection: Protection) -> Folder {
        var child = Folder("\(path)/\(name)", in: files).with(keyring)
        child.protection = protection
        return child
    }

    /// The files whose names begin with `prefix`, under the rest of their names. That is how an outbox's log lies beside the
    /// store's own, where the same lock guards it, and followers see it change.
    func part(named prefix: String) -> Folder {
        var part = self
        part.prefix = prefix
        return part
    }

    func with(_ keyring: Keyring) -> Folder {
        var other = self
        other.keyring = keyring
        return other
    }

    /// The same folder, with its files as they are stored.
    var asStored: Folder {
        var stored = self
        stored.protection = .none
        return stored
    }

    /// The key for whatever holds events outside the segments. Nil in a plain store.
    package var dataKey: FileKey? { keyring.current?.keys.fileKey }

    /// The key that outlasts every change of the user's.
    var lastingKey: FileKey? { keyring.current.map { FileKey(secret: $0.keys.lasting, suite: $0.keys.suite) } }

    private var fileKey: FileKey? {
        switch protection {
        case .none: nil
        case .dataKey: dataKey
        case .lastingKey: lastingKey
        }
    }

    package static func parent(of path: String) -> String {
        guard let slash = path.utf8.lastIndex(of: UInt8(ascii: "/")) else { return "." }
        return slash == path.startIndex ? "/" : String(path[..<slash])
    }

    func path(of name: String) -> String { "\(path)/\(prefix)\(name)" }

    /// In the folders of caches and dependants, a file is written only as a draft. Any other there is empty, and serves as a lock.
    package func open(_ name: String, for purpose: FilePurpose) throws -> any File {
        let file = try files.open(path(of: name), for: purpose)
        guard purpose == .reading, let fileKey else { return file }
        return try EncryptedFile(file, key: fileKey)
    }

    /// Throws if the store has been encrypted or decrypted under the handle. Whoever makes a file in one of its folders asks before
    /// filling it, since a conversion that begins later removes the file.
    package func requireUnconverted() throws {
        guard !keyring.isLenient else { return }
        let store = parent.with(keyring)
        let mark = protection == .lastingKey ? fileName(for: "") : nil
        // A power cut may have left an old record, so only the segments can refuse the handle.
        if try DurableEnd.read(in: store)?.isEncrypted != keyring.hasKey { try store.requireFittingKey() }
        if let mark, keyring.hasKey { try store.requireSameLastingKey(asGave: mark) }
    }

    /// Tells it from any other folder, by whatever path it is reached.
    func identity() throws -> Int { try files.open(path, for: .directory).status().identity }

    /// Whether it is that folder or lies within it, at any depth. It need not exist yet.
    func lies(in other: Folder) throws -> Bool {
        guard let wanted = try unlessMissing(other.identity) else {
            return path.hasPrefix(other.path + "/") || path == other.path
        }
        var ancestor = self
        while (try? ancestor.identity()) == nil, ancestor.parent.path != ancestor.path { ancestor = ancestor.parent }
        if ancestor.path.hasPrefix(other.path + "/"), !ancestor.path.contains("/..") { return true }
        // The path may lead through a link, so the rest of the way up is left to the system. The root is its own parent.
        var previous: Int?
        while let identity = try? ancestor.identity(), identity != previous {
            if identity == wanted { return true }
            previous = identity
            ancestor = Folder(ancestor.path(of: ".."), in: files)
        }
        return false
    }

    /// The names inside, in order and without clutter. A missing folder has none.
    package func list() throws -> [String] {
        let names = try unlessMissing { try files.list(path) }?.filter { !Self.isClutter($0) }.sorted() ?? []
        return prefix.isEmpty ? names : names.filter { $0.hasPrefix(prefix) }.map { String($0.dropFirst(prefix.count)) }
    }

    private static func isClutter(_ name: String) -> Bool {
        clutter.contains(name)
            || name.utf8.first == UInt8(ascii: ".") && ["._", ".Trash-", interimPrefix].contains(where: name.hasPrefix)
    }

    /// Makes this folder and any missing ones above it, and makes their names durable.
    func createDurably() throws {
        if try unlessMissing({ try create() }) == nil {
            try parent.createDurably()
            try create()
        }
        do {
            try parent.sync()
        } catch let error as EventStoreError where error.isReadOnly {
            // We may not even read the parent, so someone else made this folder for us.
        }
    }

    /// Makes this folder unless it exists. A power cut may undo that.
    package func create() throws {
        do {
            try files.makeDirectory(path)
        } catch let error as EventStoreError where error.isExistingFile {}
    }

    func sync() throws { try files.open(path, for: .directory).sync() }

    package func remove(_ name: String) throws {
        try unlessMissing { try files.remove(path(of: name)) } ?? ()
    }

    /// Removes the files that `isUnwanted` picks, so that no power cut brings them back.
    package func removeDurably(where isUnwanted: (String) -> Bool = { _ in true }) throws {
        for name in try list() where isUnwanted(name) { try remove(name) }
        try unlessMissing { try sync() } ?? ()
    }

    /// 0 for a missing file.
    func size(of name: String) throws -> Int {
        try unlessMissing { try asStored.open(name, for: .reading).status().size } ?? 0
    }

    func byteCount(where isCounted: (String) -> Bool = { _ in true }) throws -> Int {
        try list().filter(isCounted).reduce(0) { try $0 + size(of: $1) }
    }

    /// A name that any file system takes: the text's first letters, for people, and its hash. In an encrypted store it is only
    /// a keyed hash.
    func fileName(for text: String) -> String { Self.fileName(for: text, under: lastingKey) }

    static func fileName(for text: String, under key: FileKey?) -> String {
        if let key {
            var counted = ByteBuffer()
            counted.append(counted: text)
            let hash = Salt(startOf: key.suite.derive(from: key.secret, salt: counted.bytes, purpose: "name"))
            return hash.withBytes { $0.map { String(Int($0) + 256, radix: 16).dropFirst() }.joined() }
        }
        let letters = text.utf8.prefix { (0x30...0x39).contains($0) || (0x61...0x7A).contains($0 | 0x20) }.prefix(32)
        let hash = text.withBytes { String(XXHash.hash($0), radix: 16) }
        return String(decoding: letters, as: UTF8.self) + (letters.isEmpty ? "" : "-") + hash
    }

    static func isTemporary(_ name: String) -> Bool { name.hasSuffix(temporarySuffix) }

    /// Starts a file that will take the name `name` once it is complete.
    ///
    /// - Parameter isReadInPieces: Whether its readers will take a few hundred bytes at a time.
    func draft(_ name: String, isReadInPieces: Bool = false) throws -> DraftFile {
        // The draft of a cursor may outlive a crash in a store that has just been encrypted, so it bears no consumer's name.
        let stem = protection == .lastingKey ? "draft" : name
        let draft = try DraftFile(
            name, temporaryName: "\(stem).\(String(files.random(), radix: 36))\(Self.temporarySuffix)", in: self,
            encrypter: fileKey.map {
                FileEncrypter($0, pageBytes: isReadInPieces ? FileCipher.smallPage : FileCipher.largePage)
            })
        if protection != .none { try requireUnconverted() }
        return draft
    }
}

extension Folder {
    /// Replaces a small file, so that a power cut leaves the whole new one or the old one.
    func replace(_ name: String, with record: Bytes) throws {
        let draft = try draft(name)
        try draft.append(record)
        try draft.publishDurably()
    }
}

/// A file being written under a temporary name. It is removed unless it is published.
final class DraftFile {
    /// Once it is published, this reads as what was appended.
    private(set) var file: any File
    private(set) var size = 0
    private var encrypter: FileEncrypter?
    private let name: String
    private let folder: Folder
    private var temporaryName: String?

    fileprivate init(_ name: String, temporaryName: String, in folder: Folder, encrypter: consuming FileEncrypter?)
        throws
    {
        file = try folder.open(temporaryName, for: .creating)
        self.encrypter = encrypter
        self.name = name
        self.folder = folder
        self.temporaryName = temporaryName
    }

    deinit {
        // A leftover costs only space, and the next compact, erase or repair clears it.
        if let temporaryName { try? folder.remove(temporaryName) }
    }

    func append(_ bytes: Bytes) throws {
        if try encrypter?.append(bytes, to: file) == nil { try file.write(bytes, at: size) }
        size += bytes.count
    }

    private func finishEncrypting() throws {
        guard let encrypter = encrypter.take() else { return }
        let key = encrypter.key
        try encrypter.finish(in: file)
        file = try EncryptedFile(file, key: key)
    }

    /// Gives the file its name. For a cache, which may be lost or torn, that is enough.
    func publish() throws {
        guard let temporaryName else { preconditionFailure("published twice") }
        try finishEncrypting()
        try folder.files.rename(folder.path(of: temporaryName), to: folder.path(of: name))
        self.temporaryName = nil
    }

    /// After a power cut at any moment, the name leads to the whole new file or to the old one.
    func publishDurably() throws {
        try finishEncrypting()
        try file.sync()
        try publish()
        try folder.sync()
    }
}
