/// The real disk.
package struct PosixFileSystem: FileSystem {
    /// Where the system does not tell, each process counts as a new boot, which is slower and just as safe.
    private static let bootID = System.bootID?.withUnsafeBytes { XXHash.hash($0) } ?? .random(in: .min ... .max)

    /// The folder whose new files follow the store's access.
    private var store: String?

    package init() {}

    package func forStore(at path: String) -> any FileSystem {
        var files = self
        files.store = path
        return files
    }

    package func open(_ path: String, for purpose: FilePurpose) throws -> any File {
        try call("open", path) {
            switch purpose {
            case .reading, .writing: PosixFile(try SystemFile(path, writing: purpose == .writing), at: path)
            case .directory: PosixFile(try SystemFile(directory: path), at: path)
            case .creating:
                PosixFile(
                    try SystemFile(
                        creating: path, access: access(at: path), interim: interim(for: path) + Folder.temporarySuffix),
                    at: path)
            }
        }
    }

    package func makeDirectory(_ path: String) throws {
        try call("create", path) {
            try System.makeDirectory(path, access: access(at: path), interim: interim(for: path))
        }
    }

    package func list(_ path: String) throws -> [String] { try call("list", path) { try System.list(path) } }
    package func room(in path: String) throws -> Int { try call("examine", path) { try System.room(in: path) } }
    package func remove(_ path: String) throws { try call("remove", path) { try System.remove(path) } }

    package func rename(_ path: String, to destination: String) throws {
        try call("replace", destination) { try System.rename(path, to: destination) }
    }

    package func absolutePath(_ path: String) throws -> String {
        path.hasPrefix("/") ? path : try call("find", path) { "\(try System.workingDirectory())/\(path)" }
    }

    package func watch(_ path: String, onChange: @escaping @Sendable () -> Void) -> any AnyObject & Sendable {
        DirectoryWatch(path, signpost: "\(path)/\(DurableEnd.fileName)", onChange: onChange)
    }

    package var bootID: UInt64 { Self.bootID }
    package func now() -> Timestamp { .now }
    package func random() -> UInt64 { .random(in: .min ... .max) }
    package func sleep(microseconds: Int) { System.sleep(microseconds: microseconds) }

    /// What a new file gets. It is looked up each time, so a store can be given to a group while it is open.
    ///
    /// The model is the `durable` file, which keeps its name for the life of a store. Failing that, it is a segment.
    private func access(at path: String) -> FileAccess? {
        guard let store, path.utf8.starts(with: "\(store)/".utf8) else { return nil }
        if let access = FileAccess(of: "\(store)/\(DurableEnd.fileName)") { return access }
        let segment = (try? list(store))?.filter { Segment.first(named: $0) != nil }.max()
        return segment.flatMap { FileAccess(of: "\(store)/\($0)") } ?? FileAccess(of: store)?.ofFirstFile
    }

    /// A crash can leave an empty file or directory of this name that only its maker can open. `Folder` never lists it.
    private func interim(for path: String) -> String {
        "\(Folder.parent(of: path))/\(Folder.interimPrefix)\(String(random(), radix: 36))"
    }
}

private final class PosixFile: File {
    private let file: SystemFile
    private let path: String

    init(_ file: consuming SystemFile, at path: String) {
        self.file = file
        self.path = path
    }

    func readSome(into buffer: UnsafeMutableRawBufferPointer, at offset: Int) throws -> Int {
        try call("read", path) { try file.read(into: buffer, at: offset) }
    }

    func writeSome(_ bytes: Bytes, at offset: Int) throws -> Int {
        try call("write", path) { try file.write(bytes, at: offset) }
    }

    func truncate(to size: Int) throws { try call("truncate", path) { try file.truncate(to: size) } }
    func sync() throws { try call("sync", path) { try file.sync() } }
    func status() throws -> FileStatus { try call("examine", path) { try file.status() } }
    func tryLock() throws -> Bool { try call("lock", path) { try file.tryLock() } }
    func unlock() { file.unlock() }
}

/// Says in a system call's error what was being done, and to which file.
private func call<Result>(_ action: String, _ path: String, _ body: () throws -> Result) throws -> Result {
    do {
        return try body()
    } catch let error as SystemError {
        throw EventStoreError.system(error.code, action, path)
    }
}
