/// Some sorted entries of a run, read where they lie.
///
/// A plain page is its entries. A compact one is its first key, a column of the steps from key to key, and a column of
/// buckets. Sorted hashes lie close, so that is less than half the size.
struct IndexPage {
    static var entryLimit: Int { 256 }
    static var sizeLimit: Int { 8 * entryLimit + 64 }

    private let stored: Bytes
    private let count: Int
    private var compact: (firstKey: IndexKeys.Key, steps: Column, buckets: Column)?

    /// The page's hash follows `stored`, and is the columns' padding.
    @inline(__always) init(_ stored: Bytes, count: Int, layout: BlockLayout) throws(Malformed) {
        (self.stored, self.count) = (stored, count)
        guard layout == .compact else { return }
        var reader = ByteReader(stored)
        compact = (
            try reader.read(), try Column(&reader, count: count, within: 0..<1 << 32),
            try Column(&reader, count: count, within: 0..<1 << 32)
        )
    }

    @inline(__always)
    static func write(count: Int, layout: BlockLayout, to output: inout ByteBuffer, next: () throws -> UInt64) rethrows
    {
        guard layout == .compact else {
            for _ in 0..<count { output.append(littleEndian: try next()) }
            return
        }
        var (steps, buckets) = ([Int](repeating: 0, count: count), [Int](repeating: 0, count: count))
        var previous: IndexKeys.Key = 0
        for index in 0..<count {
            let entry = try next()
            let key = IndexKeys.key(of: entry)
            if index == 0 { output.append(littleEndian: key) } else { steps[index] = Int(key &- previous) }
            (previous, buckets[index]) = (key, IndexKeys.bucket(of: entry))
        }
        Column.write(steps, to: &output)
        Column.write(buckets, to: &output)
    }

    var first: UInt64 { compact.map { IndexKeys.entry($0.firstKey, bucket: $0.buckets[0]) } ?? plainEntry(0) }

    /// Gives `body` the entries from the key `lowest` on, until it returns false. Returns whether they ran out first.
    @discardableResult @inline(__always)
    func walk(from lowest: IndexKeys.Key = 0, while body: (UInt64) -> Bool) -> Bool {
        guard let (firstKey, steps, buckets) = compact else {
            let start = (0..<count).partitionPoint { IndexKeys.key(of: plainEntry($0)) >= lowest }
            return (start..<count).allSatisfy { body(plainEntry($0)) }
        }
        var key = firstKey
        for index in 0..<count {
            key &+= IndexKeys.Key(truncatingIfNeeded: steps[index])
            if key >= lowest, !body(IndexKeys.entry(key, bucket: buckets[index])) { return false }
        }
        return true
    }

    @inline(__always) private func plainEntry(_ index: Int) -> UInt64 {
        stored.baseAddress.unsafelyUnwrapped.word(at: 8 * index)
    }
}
