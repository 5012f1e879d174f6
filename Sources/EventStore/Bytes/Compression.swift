import CLZ4
import EventJSON

/// How a run of bytes is stored.
enum Codec: UInt8 {
    case plain = 0
    case lz4 = 1

    /// Whether `stored` bytes could unpack to `raw`. This bounds what a forged length can make a reader allocate.
    func allows(stored: Int, raw: Int) -> Bool {
        self == .plain ? stored == raw : stored < raw && raw <= stored * 255 && raw <= LZ4_MAX_INPUT_SIZE
    }

    /// Fills `target` exactly, or at least its first `wanted` bytes. Matches may reach into the `dictionaryCount` bytes
    /// that lie just before it. LZ4 checks nothing, so the caller has verified a checksum first.
    func unpack(
        _ stored: Bytes, into target: UnsafeMutableRawBufferPointer, wanted: Int = .max, dictionaryCount: Int = 0
    ) throws(Malformed) {
        guard allows(stored: stored.count, raw: target.count) else { throw Malformed() }
        guard self == .lz4 else { return target.copyMemory(from: stored) }
        let needed = Int32(min(wanted, target.count))
        let unpacked = lz4_unpack_prefix(
            stored.assumingMemoryBound(to: CChar.self).baseAddress, Int32(stored.count),
            target.assumingMemoryBound(to: CChar.self).baseAddress, needed, Int32(target.count), Int32(dictionaryCount))
        guard unpacked >= needed else { throw Malformed() }
    }
}

/// Packs bytes as LZ4 blocks, reusing its tables.
struct Compressor: ~Copyable {
    enum Effort {
        /// For commits, which someone waits for.
        case fast
        /// For repacks: about a fifth smaller, several times slower, and as fast to read.
        case thorough
    }

    private static var smallestInput: Int { 48 }
    private let fast: UnsafeMutablePointer<LZ4_stream_t>?
    private let thorough: UnsafeMutablePointer<LZ4_streamHC_t>?

    init(_ effort: Effort = .fast) {
        fast = effort == .fast ? LZ4_createStream() : nil
        thorough = effort == .thorough ? LZ4_createStreamHC() : nil
        precondition(fast != nil || thorough != nil, "out of memory")
    }

    deinit {
        LZ4_freeStream(fast)
        LZ4_freeStreamHC(thorough)
    }

    /// Appends all of `input` but its first `dictionaryCount` bytes, which only serve as matches.
    /// What would not shrink stays plain.
    func pack(_ input: Bytes, dictionaryCount: Int = 0, into output: inout ByteBuffer) -> Codec {
        let content = input.part(from: dictionaryCount)
        let before = output.count
        if content.count >= Self.smallestInput {
            output.append(atMost: Int(LZ4_compressBound(Int32(content.count)))) { room in
                let count = compress(input, dictionaryCount: Int32(dictionaryCount), into: room)
                return count < content.count ? count : 0
            }
        }
        if output.count > before { return .lz4 }
        output.append(content)
        return .plain
    }

    private func compress(_ input: Bytes, dictionaryCount: Int32, into room: UnsafeMutableRawBufferPointer) -> Int {
        let dictionary = input.assumingMemoryBound(to: CChar.self).baseAddress
        let source = dictionary.map { $0 + Int(dictionaryCount) }
        let target = room.assumingMemoryBound(to: CChar.self).baseAddress
        let count = Int32(input.count) - dictionaryCount
        if let thorough {
            LZ4_resetStreamHC_fast(thorough, 4)
            LZ4_loadDictHC(thorough, dictionary, dictionaryCount)
            return Int(LZ4_compress_HC_continue(thorough, source, target, count, Int32(room.count)))
        }
        LZ4_loadDict(fast, dictionary, dictionaryCount)
        return Int(LZ4_compress_fast_continue(fast, source, target, count, Int32(room.count), 1))
    }
}
