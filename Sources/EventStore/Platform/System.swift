@_exported import EventStoreBase
import EventStorePlatform

/// A system call has failed.
struct SystemError: Error {
    static var readOnlyMedia: Int32 { EROFS }
    static var missing: Int32 { ENOENT }
    static var exists: Int32 { EEXIST }
    static var diskFull: Int32 { ENOSPC }

    /// Its `errno`.
    let code: Int32

    var text: String { String(cString: strerror(code)) }
    var isNotADirectory: Bool { code == ENOTDIR }
    var isForbidden: Bool { code == EROFS || code == EACCES || code == EPERM }
    var isDiskFull: Bool { code == ENOSPC || code == EDQUOT }
    var isFileTooLarge: Bool { code == EFBIG }
}

@discardableResult private func checked(_ result: some BinaryInteger) throws(SystemError) -> Int {
    guard result >= 0 else { throw SystemError(code: -Int32(result)) }
    return Int(result)
}

/// The operating system's calls, as the C target gives them.
enum System {
    static func list(_ path: String) throws(SystemError) -> [String] {
        var names: [String] = []
        let result = withUnsafeMutablePointer(to: &names) { names in
            es_list(path, names) { names, name in
                if let name { names?.assumingMemoryBound(to: [String].self).pointee.append(String(cString: name)) }
            }
        }
        try checked(result)
        return names
    }

    /// Without `access`, it is private to the caller. It is called `interim` until it has its access.
    static func makeDirectory(_ path: String, access: FileAccess?, interim: String) throws(SystemError) {
        try checked(FileAccess.lend(access) { es_make_directory(path, $0, interim) })
    }

    /// The size that a new file in the directory can reach.
    static func room(in path: String) throws(SystemError) -> Int { try checked(es_get_room(path)) }

    static func rename(_ path: String, to other: String) throws(SystemError) { try checked(es_rename(path, other)) }
    static func remove(_ path: String) throws(SystemError) { try checked(es_remove(path)) }

    static func workingDirectory() throws(SystemError) -> String {
        var path: UnsafeMutablePointer<CChar>?
        try checked(es_get_working_directory(&path))
        defer { free(path) }
        return path.map { String(cString: $0) } ?? "."
    }

    /// Differs after each restart of the machine. Nil where the system does not tell.
    static var bootID: [UInt8]? {
        var text = [UInt8](repeating: 0, count: 64)
        let count = text.withUnsafeMutableBytes { es_get_boot_id($0.baseAddress, $0.count) }
        return count > 0 ? Array(text.prefix(Int(count))) : nil
    }

    static var hostName: String {
        String(unsafeUninitializedCapacity: 256) { max(Int(es_get_host_name($0.baseAddress, $0.count)), 0) }
    }

    /// Calls `visit` with bytes that tell this build of each program and library in the process from any other build of it.
    static func forEachBuild(_ visit: @escaping (UnsafeRawBufferPointer) -> Void) {
        typealias Visit = (UnsafeRawBufferPointer) -> Void
        var visit = visit
        withUnsafeMutablePointer(to: &visit) { visit in
            es_visit_builds(visit) { visit, bytes, count in
                visit?.assumingMemoryBound(to: Visit.self).pointee(UnsafeRawBufferPointer(start: bytes, count: count))
            }
        }
    }

    static func sleep(microseconds: Int) { es_sleep(Int64(microseconds)) }
    static func writeToStandardError(_ text: String) { es_write_to_standard_error(text) }

    static func equal(_ left: UnsafeRawPointer, _ right: UnsafeRawPointer, count: Int) -> Bool {
        memcmp(left, right, count) == 0
    }

    /// Starts to fetch all these bytes at once. Reading them one after another would wait for memory at each step.
    @inline(__always) static func prefetch(_ bytes: UnsafeRawBufferPointer) {
        es_prefetch(bytes.baseAddress, bytes.count)
    }

    static func wipe(_ bytes: UnsafeMutableRawBufferPointer) { es_wipe(bytes.baseAddress, bytes.count) }

    static func holds(_ text: UnsafeRawBufferPointer, _ piece: UnsafeRawBufferPointer) -> Bool {
        es_holds(text.baseAddress, text.count, piece.baseAddress, piece.count)
    }

    static func find(_ byte: UInt8, from start: UnsafeRawPointer, count: Int) -> Int? {
        memchr(start, Int32(byte), count).map { UnsafeRawPointer($0) - start }
    }
}

/// An open file or directory, which closes at the end of its life.
struct SystemFile: ~Copyable {
    private let descriptor: Int32
    private let isDirectory: Bool

    init(_ path: String, writing: Bool) throws(SystemError) {
        descriptor = Int32(try checked(es_open(path, writing)))
        isDirectory = false
    }

    /// A missing file is made: without `access`, private to the caller. It is called `interim` until it has its access.
    init(creating path: String, access: FileAccess?, interim: String) throws(SystemError) {
        let result = FileAccess.lend(access) { es_create(path, $0, interim) }
        descriptor = Int32(try checked(result))
        isDirectory = false
    }

    init(directory path: String) throws(SystemError) {
        descriptor = Int32(try checked(es_open_directory(path)))
        isDirectory = true
    }

    deinit { es_close(descriptor) }

    func read(into room: UnsafeMutableRawBufferPointer, at offset: Int) throws(SystemError) -> Int {
        try checked(es_read(descriptor, room.baseAddress, room.count, Int64(offset)))
    }

    func write(_ bytes: UnsafeRawBufferPointer, at offset: Int) throws(SystemError) -> Int {
        try checked(es_write(descriptor, bytes.baseAddress, bytes.count, Int64(offset)))
    }

    func status() throws(SystemError) -> FileStatus {
        var status = es_status()
        try checked(es_get_status(descriptor, &status))
        let identity = Int(truncatingIfNeeded: status.inode ^ status.device &<< 40)
        return FileStatus(size: Int(status.size), isLinked: status.links > 0, identity: identity)
    }

    func truncate(to size: Int) throws(SystemError) { try checked(es_truncate(descriptor, Int64(size))) }
    func sync() throws(SystemError) { try checked(es_sync(descriptor, isDirectory)) }
    func tryLock() throws(SystemError) -> Bool { try checked(es_try_lock(descriptor)) == 1 }
    func unlock() { es_unlock(descriptor) }
}

/// The owner, group and mode of a file.
struct FileAccess {
    private var access = es_access()

    /// Nil if the file cannot be examined.
    init?(of path: String) { if es_get_access(path, &access) < 0 { return nil } }

    /// For the first file in this directory. It is private to the directory's owner, unless the directory has been set
    /// up for a group: the group may write to it, and it either hands its group down or shuts all others out.
    var ofFirstFile: FileAccess {
        let isForGroup = access.mode & 0o020 != 0 && (access.mode & 0o2000 != 0 || access.mode & 0o007 == 0)
        var file = self
        file.access.mode = isForGroup ? 0o660 : 0o600
        return file
    }

    fileprivate static func lend(_ given: FileAccess?, to call: (UnsafePointer<es_access>?) -> Int32) -> Int32 {
        given.map { withUnsafePointer(to: $0.access, call) } ?? call(nil)
    }
}

package struct FileStatus: Sendable {
    package var size: Int
    /// False once the file has been deleted or replaced.
    package var isLinked: Bool
    /// Tells it from any other file that is open at the same time.
    package var identity: Int

    package init(size: Int, isLinked: Bool, identity: Int) {
        self.size = size
        self.isLinked = isLinked
        self.identity = identity
    }
}
