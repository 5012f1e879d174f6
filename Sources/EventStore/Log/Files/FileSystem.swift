/// Everything that the engine asks of the world: files, locks, the clock and chance.
///
/// Tests put a simulated disk here and cut its power. Failures are `EventStoreError.system`.
package protocol FileSystem: Sendable {
    func open(_ path: String, for purpose: FilePurpose) throws -> any File
    /// The names in a directory, in any order.
    func list(_ path: String) throws -> [String]
    /// Makes one directory.
    func makeDirectory(_ path: String) throws
    /// Atomically replaces whatever is at `destination`.
    func rename(_ path: String, to destination: String) throws
    func remove(_ path: String) throws
    /// The size that a new file in the directory can reach.
    func room(in path: String) throws -> Int
    /// The same files, but whatever is made within the store at `path` takes that store's owner, group and mode.
    /// Anywhere else, it is private to its maker.
    func forStore(at path: String) -> any FileSystem
    /// A path that names the same file whatever the working directory becomes.
    func absolutePath(_ path: String) throws -> String
    /// Calls `onChange` after a file in the directory changes, for as long as the result is kept.
    func watch(_ path: String, onChange: @escaping @Sendable () -> Void) -> any AnyObject & Sendable

    /// Differs after each restart of the machine, which is when unsynced writes can vanish.
    var bootID: UInt64 { get }
    func now() -> Timestamp
    /// For timeouts. Unlike `now`, it is never set back.
    func instant() -> ContinuousClock.Instant
    func random() -> UInt64
    func sleep(microseconds: Int)
}

extension FileSystem {
    package func absolutePath(_ path: String) throws -> String { path }
    package func instant() -> ContinuousClock.Instant { .now }
    package func forStore(at path: String) -> any FileSystem { self }
}

package enum FilePurpose: Sendable {
    case reading
    /// Reading and writing a file that exists.
    case writing
    /// The same, but a missing file is made.
    case creating
    /// Syncing or locking a directory.
    case directory
}

/// An open file or directory. It closes, and gives up its lock, with its last reference.
package protocol File: AnyObject, Sendable {
    /// Returns how many bytes were read, which is 0 at the end and may be fewer than asked for anywhere.
    func readSome(into buffer: UnsafeMutableRawBufferPointer, at offset: Int) throws -> Int
    /// Returns how many bytes were written, which may be fewer than given.
    func writeSome(_ bytes: Bytes, at offset: Int) throws -> Int
    func truncate(to size: Int) throws
    /// Makes a file's bytes and size, or a directory's names, survive a power cut.
    func sync() throws
    func status() throws -> FileStatus
    /// Takes the exclusive lock unless another open file has it, in this process or any other.
    func tryLock() throws -> Bool
    func unlock()
}

extension File {
    /// Appends `count` bytes to `buffer`, or fewer if the file ends first.
    package func read(_ count: Int, at offset: Int, into buffer: inout ByteBuffer) throws {
        try buffer.append(atMost: count) { room in try read(into: room, at: offset) }
    }

    func read(into room: UnsafeMutableRawBufferPointer, at offset: Int) throws -> Int {
        var filled = 0
        while filled < room.count {
            let count = try readSome(into: .init(rebasing: room[filled...]), at: offset + filled)
            if count == 0 { break }
            filled += count
        }
        return filled
    }

    /// Lends `body` the `count` bytes at `offset`, or fewer if the file ends first.
    @inline(__always)
    func withBytes<Result>(_ count: Int, at offset: Int, _ body: (Bytes) throws -> Result) throws -> Result {
        try withUnsafeTemporaryAllocation(byteCount: max(count, 1), alignment: 8) { room in
            let filled = try read(into: .init(rebasing: room[..<count]), at: offset)
            return try body(Bytes(rebasing: room[..<filled]))
        }
    }

    package func write(_ bytes: Bytes, at offset: Int) throws {
        var written = 0
        while written < bytes.count {
            written += try writeSome(bytes.part(from: written), at: offset + written)
        }
    }
}

extension FileKind {
    /// Parses a whole file that holds one record.
    func parse<Value>(_ file: any File, named name: String, _ body: (inout ByteReader) throws -> Value) throws -> Value?
    {
        try file.withBytes(file.status().size, at: 0) { try parse($0, from: name, body) }
    }
}
