import EventFormats
import EventStore

/// A file that can be read from its start again and again, even if it is a pipe.
package final class SessionFile: Sendable {
    private let path: String
    private let isReadOnce: Bool

    /// Nil for a file that can simply be opened again.
    private let pipe: Descriptor?

    /// What has come through the pipe and may be asked for again.
    private let kept = Guarded<[UInt8]>([])

    /// - Parameters:
    ///   - path: `-` is stdin.
    ///   - isReadOnce: A promise to call `open` only once, so that a pipe's contents need not be kept in memory.
    package init(path: String, isReadOnce: Bool) throws {
        let descriptor = try Descriptor.reading(path)
        self.path = path
        self.isReadOnce = isReadOnce
        pipe = path == "-" || descriptor.kind != .file ? descriptor : nil
    }

    package var isPipe: Bool { pipe != nil }

    /// For a look at the start.
    func peek() throws -> any ByteSource { try source(keeping: true) }

    func open() throws -> any ByteSource { try source(keeping: !isReadOnce) }

    private func source(keeping: Bool) throws -> any ByteSource {
        try pipe.map { Pass(over: $0, of: self, keeping: keeping) } ?? Descriptor.reading(path)
    }

    private final class Pass: ByteSource {
        private let pipe: Descriptor
        private let file: SessionFile
        private let keeping: Bool
        private var offset = 0

        init(over pipe: Descriptor, of file: SessionFile, keeping: Bool) {
            self.pipe = pipe
            self.file = file
            self.keeping = keeping
        }

        var name: String { pipe.name }

        func read(into space: UnsafeMutableRawBufferPointer) throws -> Int {
            let count = try file.kept.withLock { kept in
                if offset < kept.count {
                    let part = kept[offset...].prefix(space.count)
                    space.copyBytes(from: part)
                    return part.count
                }
                let count = try pipe.read(into: space)
                if keeping { kept += space.prefix(count) }
                guard kept.count <= Step.memoryLimit / 4 else {
                    throw EventStoreError(
                        .invalidInput,
                        "\(name) is a pipe that is read twice, and is over the limit of 256 MiB; save it as a file")
                }
                return count
            }
            offset += count
            return count
        }
    }
}
