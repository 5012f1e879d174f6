import EventStore
import EventStoreToolPlatform

/// The process's environment. An empty variable counts as unset.
package enum Environment {
    package static subscript(name: String) -> String? {
        getenv(name).flatMap { $0.pointee == 0 ? nil : String(cString: $0) }
    }

    /// True for an empty one too.
    package static func isSet(_ name: String) -> Bool { getenv(name) != nil }
}

/// A user's file, pipe or terminal, as opposed to a store's files. The system calls for them are all here.
package final class Descriptor: ByteSource, Sendable {
    package enum Kind { case file, pipe, folder, other }

    package static let standardInput = Descriptor(0, name: "stdin")
    package static let standardOutput = Descriptor(1, name: "stdout")
    package static let standardError = Descriptor(2, name: "stderr")

    /// What messages call it.
    package let name: String
    package let number: Int32

    private init(_ number: Int32, name: String) {
        self.number = number
        self.name = name
    }

    deinit { close(number) }

    /// Opens a file to read. `-` is stdin.
    package static func reading(_ path: String) throws -> Descriptor {
        if path == "-" { return standardInput }
        let file = try opening(path, flags: O_RDONLY, verb: "read")
        guard file.kind != .folder else { throw EventStoreError.invalid("\(path) is a folder, not a file") }
        return file
    }

    /// Throws what `reading` would for a wrong path, without opening it, which a named pipe's writer would notice.
    package static func checkReadable(_ path: String) throws {
        guard path == "-" || access(path, R_OK) == 0 else { throw failure("read", path) }
    }

    /// Opens a file to write from its start. A new one is private to its owner, like the store that it comes from.
    static func writing(_ path: String, name: String) throws -> Descriptor {
        try opening(path, name: name, flags: O_WRONLY | O_CREAT | O_TRUNC, verb: "write")
    }

    /// Makes a file that has no name, and so goes when it is closed.
    static func temporary() throws -> Descriptor {
        let folder = Environment["TMPDIR"] ?? "/tmp"
        var path = Array("\(folder)/events-XXXXXX".utf8CString)
        let number = mkstemp(&path)
        guard number >= 0 else { throw failure("write", "a temporary file in \(folder)") }
        unlink(path)
        return Descriptor(number, name: "a temporary file in \(folder)")
    }

    func rewound() throws -> Descriptor {
        guard lseek(number, 0, SEEK_SET) == 0 else { throw Self.failure("read", name) }
        return self
    }

    package var kind: Kind {
        let status = formats_status_of(number)
        return status.is_file ? .file : status.is_pipe ? .pipe : status.is_folder ? .folder : .other
    }

    /// The length of a regular file.
    package var size: Int? { kind == .file ? Int(formats_status_of(number).size) : nil }

    /// Reads what is there, waiting for at least one byte. Zero means the end.
    package func read(into space: UnsafeMutableRawBufferPointer) throws -> Int {
        let count = retrying(until: POLLIN) { EventStoreToolPlatform.read(number, space.baseAddress, space.count) }
        guard count >= 0 else { throw Self.failure("read", name) }
        return count
    }

    /// Whether a read would return within the time given.
    func isReadable(withinMilliseconds limit: Int) -> Bool { wait(for: POLLIN, milliseconds: Int32(limit)) }

    package func write(_ bytes: Bytes) throws {
        guard try writeUnlessClosed(bytes) else { throw Self.failure("write", name, code: EPIPE) }
    }

    /// Returns false if this is a pipe that nobody reads any more.
    package func writeUnlessClosed(_ bytes: Bytes) throws -> Bool {
        var rest = bytes
        while !rest.isEmpty {
            let count = retrying(until: POLLOUT) { EventStoreToolPlatform.write(number, rest.baseAddress, rest.count) }
            if count < 0 && formats_errno() == EPIPE { return false }
            guard count >= 0 else { throw Self.failure("write", name) }
            rest = Bytes(rebasing: rest[count...])
        }
        return true
    }

    /// Blocks until whoever reads this pipe has gone. Returns false if that cannot be watched.
    package func waitUntilAbandoned() -> Bool { kind == .pipe && wait(for: 0, milliseconds: -1) }

    /// What has been written to a pipe and not yet read.
    var unreadBytes: Int { Int(formats_unread_bytes(number)) }

    /// Blocks until all that was written to this pipe has been read. Returns false if its reader has gone before that.
    package func waitUntilRead() -> Bool {
        var pause: Int32 = 1
        while kind == .pipe, unreadBytes > 0 {
            if wait(for: 0, milliseconds: pause) { return unreadBytes == 0 }
            pause = min(2 * pause, 200)
        }
        return true
    }

    func sync() throws {
        guard fsync(number) == 0 else { throw Self.failure("write", name) }
    }

    /// The error for a failed call. A wrong path is the user's to mend; anything else is the disk's.
    static func failure(_ verb: String, _ name: String, code: Int32 = formats_errno()) -> EventStoreError {
        let isWrongPath = [ENOENT, ENOTDIR, EISDIR, EACCES, ENAMETOOLONG, ELOOP].contains(code)
        return EventStoreError(
            isWrongPath ? .invalidInput : .io, "cannot \(verb) \(name): \(String(cString: strerror(code)))")
    }

    private static func opening(_ path: String, name: String? = nil, flags: Int32, verb: String) throws -> Descriptor {
        let number = formats_open(path, flags)
        guard number >= 0 else { throw failure(verb, name ?? path) }
        return Descriptor(number, name: name ?? path)
    }

    /// Repeats a call that a signal interrupted, or that met a descriptor which another process made non-blocking.
    private func retrying(until event: Int32, _ call: () -> Int) -> Int {
        while true {
            let result = call()
            guard result < 0, formats_errno() == EINTR || formats_errno() == EAGAIN else { return result }
            _ = wait(for: event, milliseconds: -1)
        }
    }

    private func wait(for event: Int32, milliseconds: Int32) -> Bool {
        var request = pollfd(fd: number, events: Int16(event), revents: 0)
        return poll(&request, 1, milliseconds) > 0
    }
}
