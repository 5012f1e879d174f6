import EventStore
import EventStoreLZ4
import EventStoreToolPlatform

/// Writes a file whole or not at all: it takes its name only in `finish`.
///
/// A name ending in `.lz4` gives a standard LZ4 frame. `-`, pipes, devices and links are written in place.
package final class FileSink {
    /// Append here, and call `flushIfFull` between records.
    package var buffer = ByteBuffer()

    private let path: String
    private let file: Descriptor
    private var temporaryPath: String?
    private let packer: LZ4Packer?

    package init(path: String) throws {
        self.path = path
        packer = path.hasSuffix(".lz4") ? LZ4Packer() : nil
        temporaryPath = Self.canStartAgain(at: path) ? "\(path).\(UInt32.random(in: 0 ... .max)).partial" : nil
        file = path == "-" ? .standardOutput : try .writing(temporaryPath ?? path, name: path)
    }

    deinit {
        if let temporaryPath { unlink(temporaryPath) }
    }

    /// False for what is written in place, where nothing can be taken back.
    package static func canStartAgain(at path: String) -> Bool { path != "-" && !formats_is_special(path) }

    package static func wouldReplace(_ other: String, at path: String) -> Bool {
        path != "-" && formats_is_same_file(path, other)
    }

    /// Writes all of `text` to `path`.
    ///
    /// - Parameter isForOthers: Gives it the permissions of the file that it replaces, or the usual ones. Otherwise only its
    ///   owner can read it.
    package static func write(_ text: String, to path: String, isForOthers: Bool = false) throws {
        let sink = try FileSink(path: path)
        if isForOthers, sink.temporaryPath != nil, formats_share_like(sink.file.number, path) != 0 {
            throw Descriptor.failure("write", path)
        }
        sink.buffer.append(utf8: text)
        try sink.finish()
    }

    package func flushIfFull() throws {
        if buffer.count >= 1 << 18 { try flush() }
    }

    package func finish() throws {
        try flush()
        if let packer { try file.write(packer.end()) }
        guard let temporaryPath else { return }
        try file.sync()
        guard rename(temporaryPath, path) == 0 else { throw Descriptor.failure("write", path) }
        self.temporaryPath = nil
    }

    private func flush() throws {
        try file.write(packer?.pack(buffer.bytes) ?? buffer.bytes)
        buffer.truncate()
    }
}

/// Makes one LZ4 frame with a checksum of its content. Each result is valid until the next call.
private final class LZ4Packer {
    private var context: OpaquePointer?
    private var preferences = LZ4F_preferences_t()
    private var packed = ByteBuffer()
    private var hasBegun = false

    init() {
        preferences.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled
        let result = LZ4F_createCompressionContext(&context, UInt32(LZ4F_VERSION))
        precondition(LZ4F_isError(result) == 0, "out of memory")
    }

    deinit { LZ4F_freeCompressionContext(context) }

    func pack(_ bytes: Bytes) -> Bytes {
        packed.truncate()
        if !hasBegun {
            emit(for: 0) { [context, preferences] start, room in
                withUnsafePointer(to: preferences) { LZ4F_compressBegin(context, start, room, $0) }
            }
            hasBegun = true
        }
        emit(for: bytes.count) { [context] in LZ4F_compressUpdate(context, $0, $1, bytes.baseAddress, bytes.count, nil)
        }
        return packed.bytes
    }

    func end() -> Bytes {
        packed.truncate()
        emit(for: 0) { [context] in LZ4F_compressEnd(context, $0, $1, nil) }
        return packed.bytes
    }

    private func emit(for inputBytes: Int, _ step: (UnsafeMutableRawPointer?, Int) -> Int) {
        packed.append(atMost: LZ4F_compressBound(inputBytes, &preferences)) { space in
            let count = step(space.baseAddress, space.count)
            precondition(LZ4F_isError(count) == 0, "packing into the room that liblz4 asked for cannot fail")
            return count
        }
    }
}
