import EventStore

/// A machine with one disk, whose power can be cut. Programs reach it through a `SimulatedProcess`.
///
/// Sendable only because `FileSystem` must be. A simulation runs on one thread.
package final class SimulatedDisk: @unchecked Sendable {
    /// Promises that the machine breaks, to show that a simulation notices.
    package enum Defect: String, CaseIterable, Sendable {
        case ignoresFileSyncs = "file-sync"
        case ignoresDirectorySyncs = "directory-sync"
        case repeatsNonces = "fresh-nonces"
    }

    package var dice: Dice
    /// Runs before each call. It may throw the call's failure, kill processes, cut the power or run other programs.
    package var beforeCall: ((Call) throws -> Void)?
    /// One in so many reads and writes moves only some of its bytes.
    package var shortOdds = 0
    /// The bytes by which files may still grow.
    package var room = Int.max
    package var defect: Defect?
    /// The bytes that all processes have written so far.
    package internal(set) var bytesWritten = 0

    /// The shared log that the stores on this disk are caches of, if they are.
    var cluster: SimulatedCluster?
    /// Set if the stores on this disk are encrypted, or are at times.
    var keys: Keys?
    var files: [FileImage] = []
    var directories = [DirectoryImage()]
    /// The open file that holds each lock.
    var locks: [Node: (holder: ObjectIdentifier, process: SimulatedProcess)] = [:]
    var clock: Int64 = 1_700_000_000_000_000
    /// Unlike the clock, it is never set back.
    var elapsedMicroseconds = 0
    private(set) var boot: UInt64 = 1

    package init(seed: Int = 1) { dice = Dice(seed: seed) }

    /// Ends every process, and loses some of whatever was not synced.
    package func cutPower() {
        for number in files.indices { files[number].losePower(&dice) }
        for number in directories.indices { directories[number].losePower(&dice) }
        let named = Set(directories.flatMap(\.cached.values))
        for number in files.indices {
            if named.contains(.file(number)) { files[number].isLinked = true } else { files[number] = FileImage() }
        }
        (locks, boot) = ([:], boot + 1)
        // The clock may come back wrong.
        clock += Int64(dice.within(-5_000_000...5_000_000))
    }

    /// Writes everything back, as the system does by itself in time.
    package func writeBack() {
        for number in files.indices { files[number].sync() }
        for number in directories.indices { directories[number].sync() }
    }

    /// A machine in the same state, with no processes and no faults, to examine without disturbing this one.
    package func copy() -> SimulatedDisk {
        let copy = SimulatedDisk(seed: dice.below(.max))
        (copy.files, copy.directories, copy.clock, copy.boot, copy.defect) = (files, directories, clock, boot, defect)
        (copy.cluster, copy.keys) = (cluster?.copy(), keys)
        return copy
    }

    package var holdsLocks: Bool { !locks.isEmpty }

    package func isLocked(_ path: String) -> Bool { node(at: path).flatMap { locks[$0] } != nil }

    /// The paths of all files in and below a directory, in order.
    package func paths(under path: String) -> [String] {
        guard case .directory(let number) = node(at: path) else { return node(at: path) == nil ? [] : [path] }
        return directories[number].cached.keys.sorted().flatMap { paths(under: "\(path)/\($0)") }
    }

    /// A file's bytes. Setting them changes the disk behind the engine's back: durably, and in place if it exists.
    package subscript(path: String) -> [UInt8]? {
        get {
            guard case .file(let number) = node(at: path) else { return nil }
            return files[number].cached
        }
        set {
            guard let (parent, name) = place(of: path) else { preconditionFailure("\(path) is in no directory") }
            if let newValue, case .file(let number) = node(at: path) {
                files[number] = FileImage(newValue)
                return
            }
            let added = newValue.map { (name, add(FileImage($0))) }
            change(parent, DirectoryImage.Change(removed: name, added: added))
            directories[parent].sync()
        }
    }

    package func flipBit(_ bit: Int = 0, at offset: Int, of path: String) { self[path]?[offset] ^= 1 << bit }

    func node(at path: String) -> Node? {
        path == "/" ? .directory(0) : place(of: path).flatMap { directories[$0.parent].cached[$0.name] }
    }

    func place(of path: String) -> (parent: Int, name: String)? {
        guard let slash = path.utf8.lastIndex(of: UInt8(ascii: "/")),
            case .directory(let parent) = node(at: slash == path.startIndex ? "/" : String(path[..<slash]))
        else { return nil }
        return (parent, String(path[path.utf8.index(after: slash)...]))
    }

    func add(_ file: FileImage) -> Node {
        files.append(file)
        return .file(files.count - 1)
    }

    func change(_ directory: Int, _ change: DirectoryImage.Change) {
        for name in [change.removed, change.added?.name] {
            if let name, case .file(let number) = directories[directory].cached[name] { files[number].isLinked = false }
        }
        if case .file(let number) = change.added?.node { files[number].isLinked = true }
        directories[directory].make(change)
    }
}
