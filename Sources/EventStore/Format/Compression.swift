import EventStoreLZ4

/// How a run of bytes is stored.
enum Codec: UInt8 {
    case plain = 0
    case lz4 = 1

    /// Whether `stored` bytes could unpack to `raw`. This bounds what a forged length can make a reader allocate.
    func allows(stored: Int, raw: Int) -> Bool {
        self == .plain ? stored == raw : stored < raw && raw <= stored * 255 && raw <= LZ4_MAX_INPUT_SIZE
    }

    /// Bytes are packed only if that makes them fewer, so the two sizes tell the codec.
    init(stored: Int, raw: Int) { self = stored == raw ? .plain : .lz4 }

    /// Fills `target` exactly, or at least its first `wanted` bytes. Matches may reach into the `dictionaryCount` bytes
    /// that lie just before it. LZ4 checks nothing, so the caller has verified a checksum first.
    static func unpack(
        _ stored: Bytes, into target: UnsafeMutableRawBufferPointer, wanted: Int = .max, dictionaryCount: Int = 0
    ) throws(Malformed) {
        guard stored.count != target.count else { return target.copyMemory(from: stored) }
        guard lz4.allows(stored: stored.count, raw: target.count), dictionaryCount <= Int32.max else {
            throw Malformed()
        }
        let needed = Int32(min(wanted, target.count))
        let output = target.assumingMemoryBound(to: CChar.self).baseAddress
        let unpacked = lz4_unpack_prefix(
            stored.characters, Int32(stored.count), output, needed,
            Int32(target.count), output.map { $0 - dictionaryCount }, Int32(dictionaryCount))
        guard unpacked >= needed else { throw Malformed() }
    }
}

/// Packs bytes as LZ4 blocks, reusing its tables.
final class Compressor {
    enum Effort {
        /// For commits, which someone waits for.
        case fast
        /// For repacks: about a fifth smaller, several times slower, and as fast to read.
        case thorough
    }

    private static let fastOnes = ThreadLocal { Compressor(.fast) }
    private static let thoroughOnes = ThreadLocal { Compressor(.thorough) }
    private static var smallestInput: Int { 48 }

    private let effort: Effort
    /// The tables that LZ4 works on, and a copy of them as they were just after loading a dictionary.
    private let working, primed: UnsafeMutableRawBufferPointer

    /// Its tables take a while to set up, so each thread keeps them. No output depends on what it packed before.
    static func ofThread(_ effort: Effort = .fast) -> Compressor { (effort == .fast ? fastOnes : thoroughOnes).value }

    private init(_ effort: Effort) {
        let size = effort == .fast ? MemoryLayout<LZ4_stream_t>.size : MemoryLayout<LZ4_streamHC_t>.size
        self.effort = effort
        working = .allocate(byteCount: size, alignment: 16)
        primed = .allocate(byteCount: size, alignment: 16)
        switch effort {
        case .fast: LZ4_initStream(working.baseAddress, size)
        case .thorough: LZ4_initStreamHC(working.baseAddress, size)
        }
    }

    deinit {
        working.deallocate()
        primed.deallocate()
    }

    /// Appends `content`, and returns how many bytes that took.
    @discardableResult func pack(_ content: Bytes, dictionary: Bytes = .none, into output: inout ByteBuffer) -> Int {
        if content.count >= Self.smallestInput { load(dictionary) }
        return packWithLoadedDictionary(content, into: &output)
    }

    /// Appends each piece as a block of its own, and returns how many bytes each took.
    func pack(each pieces: ArraySlice<Bytes>, dictionary: Bytes, into output: inout ByteBuffer) -> [Int] {
        guard !pieces.isEmpty else { return [] }
        load(dictionary)
        primed.copyMemory(from: Bytes(working))
        return pieces.map { piece in
            working.copyMemory(from: Bytes(primed))
            return packWithLoadedDictionary(piece, into: &output)
        }
    }

    /// What would shrink by less than an eighth stays plain, and is quicker to read.
    private func packWithLoadedDictionary(_ content: Bytes, into output: inout ByteBuffer) -> Int {
        let before = output.count
        if content.count >= Self.smallestInput {
            output.append(atMost: Int(LZ4_compressBound(Int32(content.count)))) { room in
                let count = compress(content, into: room)
                return count <= content.count - content.count / 8 ? count : 0
            }
        }
        if output.count == before { output.append(content) }
        return output.count - before
    }

    private var fast: UnsafeMutablePointer<LZ4_stream_t>? {
        working.baseAddress?.assumingMemoryBound(to: LZ4_stream_t.self)
    }
    private var thorough: UnsafeMutablePointer<LZ4_streamHC_t>? {
        working.baseAddress?.assumingMemoryBound(to: LZ4_streamHC_t.self)
    }

    private func load(_ dictionary: Bytes) {
        switch effort {
        // Loading even an empty dictionary would clear the whole table.
        case .fast where dictionary.isEmpty: LZ4_resetStream_fast(fast)
        case .fast: LZ4_loadDict(fast, dictionary.characters, Int32(dictionary.count))
        case .thorough:
            LZ4_resetStreamHC_fast(thorough, 4)
            LZ4_loadDictHC(thorough, dictionary.characters, Int32(dictionary.count))
        }
    }

    private func compress(_ content: Bytes, into room: UnsafeMutableRawBufferPointer) -> Int {
        let source = content.characters
        let target = room.assumingMemoryBound(to: CChar.self).baseAddress
        let count = Int32(content.count)
        let capacity = Int32(room.count)
        return switch effort {
        case .fast: Int(LZ4_compress_fast_continue(fast, source, target, count, capacity, 1))
        case .thorough: Int(LZ4_compress_HC_continue(thorough, source, target, count, capacity))
        }
    }
}

extension Bytes {
    fileprivate var characters: UnsafePointer<CChar>? { assumingMemoryBound(to: CChar.self).baseAddress }
}

extension ByteBuffer {
    /// Appends the size of `content`, and then `content`, as an LZ4 block if that is smaller.
    mutating func append(packing content: Bytes) {
        append(u64: content.count)
        Compressor.ofThread().pack(content, into: &self)
    }
}

extension ByteReader {
    /// Reads what `append(packing:)` wrote, which must be all that is left.
    mutating func packedRest() throws -> SharedBytes {
        let raw = try u64()
        let stored = try bytes(rest.count)
        guard Codec(stored: stored.count, raw: raw).allows(stored: stored.count, raw: raw) else { throw Malformed() }
        let content = SharedBytes(capacity: raw)
        try content.buffer.append(atMost: raw) { room in
            try Codec.unpack(stored, into: room)
            return raw
        }
        return content
    }
}
