/// Some sorted entries of a run, read where they lie.
///
/// A page is its first key, a column of the steps from key to key, and a column of buckets. Sorted hashes lie close, so
/// that is less than half the size of the entries themselves.
struct IndexPage {
    static var entryLimit: Int { 256 }
    static var sizeLimit: Int { 8 * entryLimit + 64 }

    private let count: Int
    private let firstKey: IndexKeys.Key
    private let steps: Column
    private let buckets: Column

    /// The page's hash follows `stored`, and is the columns' padding.
    @inline(__always) init(_ stored: Bytes, count: Int) throws(Malformed) {
        var reader = ByteReader(stored)
        self.count = count
        firstKey = try reader.read()
        steps = try Column(&reader, count: count, within: 0..<1 << 32)
        buckets = try Column(&reader, count: count, within: 0..<1 << 32)
    }

    @inline(__always) static func write(count: Int, to output: inout ByteBuffer, next: () throws -> UInt64) rethrows {
        var steps = [Int](repeating: 0, count: count)
        var buckets = [Int](repeating: 0, count: count)
        var previous: IndexKeys.Key = 0
        for index in 0..<count {
            let entry = try next()
            let key = IndexKeys.key(of: entry)
            if index == 0 { output.append(littleEndian: key) } else { steps[index] = Int(key &- previous) }
            buckets[index] = IndexKeys.bucket(of: entry)
            previous = key
        }
        Column.write(steps, to: &output)
        Column.write(buckets, to: &output)
    }

    var first: UInt64 { IndexKeys.entry(firstKey, bucket: buckets[0]) }

    /// Gives `body` the entries from the key `lowest` on, until it returns false. Returns whether they ran out first.
    @discardableResult @inline(__always)
    func walk(from lowest: IndexKeys.Key = 0, while body: (UInt64) -> Bool) -> Bool {
        var key = firstKey
        for index in 0..<count {
            key &+= IndexKeys.Key(truncatingIfNeeded: steps[index])
            if key >= lowest, !body(IndexKeys.entry(key, bucket: buckets[index])) { return false }
        }
        return true
    }
}
