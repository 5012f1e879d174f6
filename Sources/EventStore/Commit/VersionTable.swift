/// The last version of each stream that this handle has written to since another writer last did.
///
/// Every other stream is as it was at `base`, so a lone writer's commits never wait for the index to catch up.
final class VersionTable {
    private static var streamLimit: Int { 1 << 19 }
    private static var byteLimit: Int { 32 << 20 }

    let base: Int
    private let epoch: Epoch
    /// On a replica, the number of its log of waiting commits.
    private let tail: Int?
    /// The end of the log that the versions describe. Nil while they count events that are not durable yet.
    private var position: Int?
    @exclusivity(unchecked) private var streams = NameTable()
    @exclusivity(unchecked) private var versions: [Int] = []

    init(at log: LogReader) {
        base = log.position
        position = log.position
        epoch = log.epoch
        tail = log.tail?.number
    }

    /// False too once the table has grown too large to keep.
    func describes(_ log: LogReader) -> Bool {
        position == log.position && epoch == log.epoch && tail == log.tail?.number && streams.count < Self.streamLimit
            && streams.bytes.count < Self.byteLimit
    }

    func beginStaging() { position = nil }

    func confirm(through end: Int) { position = end }

    /// Speeds up the calls of `advance` for some of a batch's rows.
    func prefetch(_ rows: Range<Int>, of batch: EventBatch) {
        if rows.count >= 16 { streams.prefetch(rows.lazy.map(batch.stream(at:))) }
    }

    /// Adds `step` to the stream's version and returns the sum. `finder` looks at the log through `base`.
    @inline(__always) func advance(_ stream: Bytes, by step: Int, finder: inout EventFinder) throws -> Int {
        let number = streams.intern(stream)
        if number == versions.count { versions.append(-1) }
        if versions[number] < 0 { versions[number] = try finder.version(of: stream) }
        versions[number] += step
        return versions[number]
    }
}
