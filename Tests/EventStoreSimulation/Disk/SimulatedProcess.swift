import EventStore

#if canImport(Darwin)
    import Darwin
#else
    import Glibc
#endif

/// A system call that is about to happen.
package struct Call {
    package enum Kind: String {
        case open, list, read, examine, lock
        case create, write, truncate, sync, rename, remove
        /// Requests to a cluster, and the way back from a publication.
        case fetch, publish, answer
    }

    package let kind: Kind
    package let path: String
    package let process: SimulatedProcess

    /// Whether a crash just after it can differ from one just before it.
    package var changesDisk: Bool { ![.open, .list, .read, .examine, .lock, .fetch].contains(kind) }
    package var inputOutputError: EventStoreError { failure(EIO) }
    package var noSpace: EventStoreError { failure(ENOSPC) }
    package var notPermitted: EventStoreError { failure(EACCES) }

    fileprivate func failure(_ code: Int32) -> EventStoreError { .system(code, kind.rawValue, path) }
}

/// What every call of a dead process throws. It has no effect, so the code that unwinds can do nothing more.
package struct Death: Error {}

/// One program's way to a simulated disk. Sendable for the reason that the disk is.
package final class SimulatedProcess: FileSystem, @unchecked Sendable {
    package let bootID: UInt64
    /// How many of its calls have failed for a cause other than a missing or existing name.
    package private(set) var failureCount = 0

    let disk: SimulatedDisk
    private let started = ContinuousClock.now
    private var wasKilled = false

    package init(on disk: SimulatedDisk) {
        self.disk = disk
        bootID = disk.boot
    }

    package var isAlive: Bool { !wasKilled && bootID == disk.boot }

    /// Frees its locks. What it wrote stays in the cache.
    package func kill() {
        wasKilled = true
        disk.locks = disk.locks.filter { $0.value.process !== self }
    }

    package func open(_ path: String, for purpose: FilePurpose) throws -> any File {
        let call = try begin(purpose == .creating ? .create : .open, path)
        if let node = disk.node(at: path) { return OpenFile(node, path: path, in: self) }
        guard purpose == .creating, let (parent, name) = disk.place(of: path) else { throw call.failure(ENOENT) }
        try takeRoom(1, for: call)
        let node = disk.add(FileImage())
        disk.change(parent, .init(added: (name, node)))
        return OpenFile(node, path: path, in: self)
    }

    package func list(_ path: String) throws -> [String] {
        let call = try begin(.list, path)
        guard let node = disk.node(at: path) else { throw call.failure(ENOENT) }
        guard case .directory(let number) = node else { throw call.failure(ENOTDIR) }
        return Array(disk.directories[number].cached.keys)
    }

    package func makeDirectory(_ path: String) throws {
        let call = try begin(.create, path)
        guard disk.node(at: path) == nil else { throw call.failure(EEXIST) }
        guard let (parent, name) = disk.place(of: path) else { throw call.failure(ENOENT) }
        try takeRoom(1, for: call)
        disk.directories.append(DirectoryImage())
        disk.change(parent, .init(added: (name, .directory(disk.directories.count - 1))))
    }

    package func rename(_ path: String, to destination: String) throws {
        let call = try begin(.rename, destination)
        guard let node = disk.node(at: path), let old = disk.place(of: path), let new = disk.place(of: destination)
        else { throw call.failure(ENOENT) }
        precondition(old.parent == new.parent, "a move between directories need not be atomic")
        disk.change(old.parent, .init(removed: old.name, added: (new.name, node)))
    }

    package func remove(_ path: String) throws {
        let call = try begin(.remove, path)
        guard disk.node(at: path) != nil, let (parent, name) = disk.place(of: path) else { throw call.failure(ENOENT) }
        disk.change(parent, .init(removed: name))
    }

    /// Hearing that the room is limited counts as a failed call, since it is cause enough to refuse some work.
    package func room(in path: String) throws -> Int {
        try begin(.examine, path)
        if disk.room < .max / 2 { failureCount += 1 }
        return disk.room
    }

    /// Simulated followers poll.
    package func watch(_ path: String, onChange: @escaping @Sendable () -> Void) -> any AnyObject & Sendable { self }

    package func now() -> Timestamp {
        sleep(microseconds: 50)
        return Timestamp(microseconds: disk.clock)
    }

    package func instant() -> ContinuousClock.Instant {
        sleep(microseconds: 1)
        return started + .microseconds(disk.elapsedMicroseconds)
    }

    package func random() -> UInt64 { disk.dice.next() }

    package func sleep(microseconds: Int) {
        disk.clock += Int64(microseconds)
        disk.elapsedMicroseconds += microseconds
    }

    @discardableResult func begin(_ kind: Call.Kind, _ path: String) throws -> Call {
        let call = Call(kind: kind, path: path, process: self)
        do {
            if isAlive { try disk.beforeCall?(call) }
        } catch {
            failureCount += 1
            if isAlive { throw error }
        }
        guard isAlive else { throw Death() }
        return call
    }

    /// Takes up to `count` bytes of the disk's room, and throws if there is none.
    @discardableResult fileprivate func takeRoom(_ count: Int, for call: Call) throws -> Int {
        guard disk.room > 0 else {
            failureCount += 1
            throw call.noSpace
        }
        defer { disk.room -= min(count, disk.room) }
        return min(count, disk.room)
    }
}

private final class OpenFile: File, @unchecked Sendable {
    private let node: Node
    private let path: String
    private let process: SimulatedProcess
    private let disk: SimulatedDisk

    init(_ node: Node, path: String, in process: SimulatedProcess) {
        self.node = node
        self.path = path
        self.process = process
        disk = process.disk
    }

    deinit { unlock() }

    func readSome(into buffer: UnsafeMutableRawBufferPointer, at offset: Int) throws -> Int {
        let number = try fileNumber(for: process.begin(.read, path))
        let count = shortened(min(buffer.count, disk.files[number].cached.count - offset))
        guard count > 0 else { return 0 }
        disk.files[number].cached.withUnsafeBytes {
            buffer.copyMemory(from: Bytes(rebasing: $0[offset...].prefix(count)))
        }
        return count
    }

    func writeSome(_ bytes: Bytes, at offset: Int) throws -> Int {
        let call = try process.begin(.write, path)
        let number = try fileNumber(for: call)
        let allocated = disk.files[number].cached.count - offset
        let wanted = shortened(bytes.count)
        let count = allocated > 0 ? min(wanted, allocated) : try process.takeRoom(wanted, for: call)
        disk.files[number].write(Bytes(rebasing: bytes[..<count]), at: offset)
        disk.bytesWritten += count
        return count
    }

    func truncate(to size: Int) throws {
        let number = try fileNumber(for: process.begin(.truncate, path))
        disk.files[number].truncate(to: size)
    }

    func sync() throws {
        do {
            try process.begin(.sync, path)
        } catch let error as EventStoreError {
            if case .file(let number) = node { disk.files[number].failSync(&disk.dice) }
            throw error
        }
        switch node {
        case .file(let number): if disk.defect != .ignoresFileSyncs { disk.files[number].sync() }
        case .directory(let number): if disk.defect != .ignoresDirectorySyncs { disk.directories[number].sync() }
        }
    }

    func status() throws -> FileStatus {
        try process.begin(.examine, path)
        return switch node {
        case .file(let number):
            FileStatus(size: disk.files[number].cached.count, isLinked: disk.files[number].isLinked, identity: number)
        case .directory(let number): FileStatus(size: 0, isLinked: true, identity: ~number)
        }
    }

    func tryLock() throws -> Bool {
        if disk.locks[node] == nil || !process.isAlive { try process.begin(.lock, path) }
        if disk.locks[node] == nil { disk.locks[node] = (ObjectIdentifier(self), process) }
        return disk.locks[node]?.holder == ObjectIdentifier(self)
    }

    func unlock() {
        if disk.locks[node]?.holder == ObjectIdentifier(self) { disk.locks[node] = nil }
    }

    private func fileNumber(for call: Call) throws -> Int {
        guard case .file(let number) = node else { throw call.failure(EISDIR) }
        return number
    }

    private func shortened(_ count: Int) -> Int {
        count > 1 && disk.dice.oneIn(disk.shortOdds) ? disk.dice.within(1...count - 1) : count
    }
}
