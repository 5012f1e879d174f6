import EventStore
import EventStoreLZ4

/// Unpacks standard LZ4 frames, one after another, as the `lz4` tool writes them.
final class LZ4Source: ByteSource {
    private let packed: InputWindow
    private var context: OpaquePointer?
    private var isInsideFrame = false

    static func recognises(_ start: Bytes) -> Bool {
        guard start.count >= 4 else { return false }
        let magic = UInt32(littleEndian: start.loadUnaligned(as: UInt32.self))
        let isSkippableFrame = magic & ~0xF == 0x184D_2A50
        return magic == 0x184D_2204 || isSkippableFrame
    }

    init(_ packed: InputWindow) throws {
        self.packed = packed
        _ = try checked(LZ4F_createDecompressionContext(&context, UInt32(LZ4F_VERSION)))
    }

    deinit { LZ4F_freeDecompressionContext(context) }

    var name: String { packed.name }

    func read(into space: UnsafeMutableRawBufferPointer) throws -> Int {
        while true {
            let input = packed.bytes
            guard isInsideFrame || input.count < 4 || Self.recognises(input) else {
                throw EventStoreError.invalid("\(name) has other bytes after its whole LZ4 frame: \(input.excerpt)")
            }
            var used = input.count
            var made = space.count
            let wanted = try checked(LZ4F_decompress(context, space.baseAddress, &made, input.baseAddress, &used, nil))
            packed.consume(used)
            if used > 0 || made > 0 { isInsideFrame = wanted != 0 }
            if made > 0 { return made }
            if try packed.bytes.isEmpty && !packed.extend() {
                if isInsideFrame { throw EventStoreError.invalid("\(name) is cut short inside its LZ4 frame") }
                return 0
            }
        }
    }

    private func checked(_ result: Int) throws -> Int {
        guard LZ4F_isError(result) != 0 else { return result }
        throw EventStoreError.invalid("\(name) is damaged: LZ4 says \(String(cString: LZ4F_getErrorName(result)))")
    }
}
