import EventStore

/// The last version that a replay has seen of each stream, in place of a log's index.
struct StreamVersions: ~Copyable {
    private var names = NameTable()
    private var versions: [Int] = []

    /// Zero for a stream that has not been seen.
    subscript(stream: Bytes) -> Int { names.find(stream).map { versions[$0] } ?? 0 }

    mutating func note(_ version: Int, of stream: Bytes) {
        let slot = names.intern(stream)
        if slot == versions.count { versions.append(version) } else { versions[slot] = version }
    }

    mutating func note(_ event: RecordedEvent) {
        withExtendedLifetime(event) { note(event.version, of: event.streamBytes) }
    }
}
