/// Rules out most hashes that are not among some others, with one read of memory. It is a Bloom filter whose blocks are single words.
///
/// Sendable because it is filled before it is shared.
final class KeyFilter: @unchecked Sendable {
    /// 32 MiB. Past about 20 million keys, the filter stays this large and rules out fewer.
    private static var wordLimit: Int { 1 << 22 }

    private let words: Words

    /// Gives each key about 13 bits, which lets through one absent key in a hundred.
    init(capacity: Int) { words = Words(count: min(capacity / 5 + 1, Self.wordLimit), isDense: true) }

    @inline(__always) func insert(_ key: UInt32) {
        // With Thread Sanitizer on, Swift 6.3 fails to compile `|=` here.
        words[word(for: key)] = words[word(for: key)] | Self.bits(for: key)
    }

    @inline(__always) func mayHold(_ key: UInt32) -> Bool {
        ~words[word(for: key)] & Self.bits(for: key) == 0
    }

    /// Keys in order have their words in order, so filling the filter from a sorted file walks through it once.
    @inline(__always) private func word(for key: UInt32) -> Int { (Int(key) &* words.count) &>> 32 }

    @inline(__always) private static func bits(for key: UInt32) -> UInt64 {
        let mixed = UInt64(key) &* 0x9E37_79B9_7F4A_7C15
        return 1 &<< (mixed &>> 58) | 1 &<< (mixed &>> 52) | 1 &<< (mixed &>> 46) | 1 &<< (mixed &>> 40)
    }
}
