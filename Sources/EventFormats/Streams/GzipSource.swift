import EventFormatsZlib
import EventStore

/// Unpacks gzip members, one after another.
final class GzipSource: ByteSource {
    private let packed: InputWindow
    /// zlib keeps its address, so it must not move.
    private let stream = UnsafeMutablePointer<z_stream>.allocate(capacity: 1)
    private var isInsideMember = false

    static func recognises(_ start: Bytes) -> Bool { start.starts(with: [0x1F, 0x8B]) }

    init(_ packed: InputWindow) {
        self.packed = packed
        stream.initialize(to: z_stream())
        let result = zlib_begin_gzip(stream)
        precondition(result == Z_OK, "out of memory")
    }

    deinit {
        inflateEnd(stream)
        stream.deallocate()
    }

    var name: String { packed.name }

    func read(into space: UnsafeMutableRawBufferPointer) throws -> Int {
        while true {
            // Zeros between members are padding, as tapes and some uploaders add it.
            if !isInsideMember { packed.consume(packed.bytes.prefix { $0 == 0 }.count) }
            guard isInsideMember || zip(packed.bytes, [0x1F, 0x8B]).allSatisfy(==) else {
                throw EventStoreError.invalid(
                    "\(name) has other bytes after its whole gzip data: \(packed.bytes.excerpt)")
            }
            if isInsideMember || !packed.bytes.isEmpty, case let made = try unpack(into: space), made > 0 {
                return made
            }
            if try packed.bytes.isEmpty && !packed.extend() {
                if isInsideMember { throw EventStoreError.invalid("\(name) is cut short inside its gzip data") }
                return 0
            }
        }
    }

    private func unpack(into space: UnsafeMutableRawBufferPointer) throws -> Int {
        let input = packed.bytes.assumingMemoryBound(to: UInt8.self)
        let offered = UInt32(clamping: input.count)
        let room = UInt32(clamping: space.count)
        stream.pointee.next_in = UnsafeMutablePointer(mutating: input.baseAddress)
        stream.pointee.avail_in = offered
        stream.pointee.next_out = space.assumingMemoryBound(to: UInt8.self).baseAddress
        stream.pointee.avail_out = room
        let result = inflate(stream, Z_NO_FLUSH)
        guard [Z_OK, Z_STREAM_END, Z_BUF_ERROR].contains(result) else {
            let reason = stream.pointee.msg.map { String(cString: $0) } ?? "error \(result)"
            throw EventStoreError.invalid("\(name) is damaged: zlib says \(reason)")
        }
        packed.consume(Int(offered - stream.pointee.avail_in))
        isInsideMember = result != Z_STREAM_END
        if !isInsideMember { inflateReset(stream) }
        return Int(room - stream.pointee.avail_out)
    }
}
