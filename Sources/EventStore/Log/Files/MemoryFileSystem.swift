/// Files in memory, so that a log for tests runs the same engine as a log on disk.
package final class MemoryFileSystem: FileSystem {
    private let nodes = Guarded<[String: Node]>(["/": Node()])
    private let watches = Guarded<[WeakWatch]>([])
    private let system = PosixFileSystem()

    package init() {}

    package func open(_ path: String, for purpose: FilePurpose) throws -> any File {
        let node = try nodes.withLock { nodes in
            if nodes[path] == nil, purpose == .creating, nodes[Folder.parent(of: path)] != nil { nodes[path] = Node() }
            guard let node = nodes[path] else { throw EventStoreError.system(SystemError.missing, "open", path) }
            return node
        }
        return Handle(node, in: self)
    }

    package func list(_ path: String) throws -> [String] {
        try nodes.withLock { nodes in
            guard nodes[path] != nil else { throw EventStoreError.system(SystemError.missing, "list", path) }
            return nodes.keys.filter { $0 != path && Folder.parent(of: $0) == path }
                .compactMap { $0.split(separator: "/").last.map(String.init) }
        }
    }

    package func makeDirectory(_ path: String) throws {
        try nodes.withLock { nodes in
            guard nodes[path] == nil else { throw EventStoreError.system(SystemError.exists, "create", path) }
            guard nodes[Folder.parent(of: path)] != nil else {
                throw EventStoreError.system(SystemError.missing, "create", path)
            }
            nodes[path] = Node()
        }
    }

    package func rename(_ path: String, to destination: String) throws {
        try nodes.withLock { nodes in
            guard let node = nodes.removeValue(forKey: path) else {
                throw EventStoreError.system(SystemError.missing, "replace", destination)
            }
            nodes.updateValue(node, forKey: destination)?.state.withLock { $0.isLinked = false }
        }
    }

    package func remove(_ path: String) throws {
        guard let node = nodes.withLock({ $0.removeValue(forKey: path) }) else {
            throw EventStoreError.system(SystemError.missing, "remove", path)
        }
        node.state.withLock { $0.isLinked = false }
    }

    package func room(in path: String) -> Int { .max }

    /// Reports every write, in any directory. A needless report only makes a follower look again.
    package func watch(_ path: String, onChange: @escaping @Sendable () -> Void) -> any AnyObject & Sendable {
        let watch = Watch(onChange)
        watches.withLock { $0 = $0.filter { $0.watch != nil } + [WeakWatch(watch: watch)] }
        return watch
    }

    package var bootID: UInt64 { 1 }
    package func now() -> Timestamp { system.now() }
    package func random() -> UInt64 { system.random() }
    package func sleep(microseconds: Int) { system.sleep(microseconds: microseconds) }

    private final class Watch: Sendable {
        let onChange: @Sendable () -> Void
        init(_ onChange: @escaping @Sendable () -> Void) { self.onChange = onChange }
    }

    private struct WeakWatch {
        weak var watch: Watch?
    }

    private final class Node: Sendable {
        let state = Guarded((bytes: [UInt8](), isLinked: true, lockHolder: ObjectIdentifier?.none))
    }

    private final class Handle: File {
        private let node: Node
        private let files: MemoryFileSystem

        init(_ node: Node, in files: MemoryFileSystem) {
            self.node = node
            self.files = files
        }

        deinit { unlock() }

        func readSome(into buffer: UnsafeMutableRawBufferPointer, at offset: Int) -> Int {
            node.state.withLock { state in
                let count = min(buffer.count, state.bytes.count - offset)
                guard count > 0 else { return 0 }
                state.bytes.withUnsafeBytes { buffer.copyMemory(from: $0.part(from: offset, count: count)) }
                return count
            }
        }

        func writeSome(_ bytes: Bytes, at offset: Int) -> Int {
            node.state.withLock { state in
                state.bytes += [UInt8](repeating: 0, count: max(0, offset + bytes.count - state.bytes.count))
                state.bytes.withUnsafeMutableBytes {
                    UnsafeMutableRawBufferPointer(rebasing: $0[offset...]).copyMemory(from: bytes)
                }
            }
            for watch in files.watches.withLock({ $0.compactMap(\.watch) }) { watch.onChange() }
            return bytes.count
        }

        func truncate(to size: Int) {
            node.state.withLock { state in
                state.bytes.removeLast(max(0, state.bytes.count - size))
                state.bytes += [UInt8](repeating: 0, count: size - state.bytes.count)
            }
        }

        func sync() {}

        func status() -> FileStatus {
            let identity = Int(bitPattern: ObjectIdentifier(node))
            return node.state.withLock { FileStatus(size: $0.bytes.count, isLinked: $0.isLinked, identity: identity) }
        }

        func tryLock() -> Bool {
            node.state.withLock { state in
                if state.lockHolder == nil { state.lockHolder = ObjectIdentifier(self) }
                return state.lockHolder == ObjectIdentifier(self)
            }
        }

        func unlock() {
            node.state.withLock { if $0.lockHolder == ObjectIdentifier(self) { $0.lockHolder = nil } }
        }
    }
}
