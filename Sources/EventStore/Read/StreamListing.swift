/// A stream, and how far it has got.
public struct StreamSummary: Hashable, Sendable {
    /// Its name.
    public let name: String
    /// The version of its last event.
    public let version: Int
    /// The position of its last event.
    public let position: Int
}

extension LogView {
    /// The streams whose name starts with `prefix`, sorted by their UTF-8 bytes. It reads no event's data.
    public func streams(prefix: String = "") throws -> [StreamSummary] {
        var names = NameTable()
        var lasts: [(version: Int, position: Int)] = []
        var scan = scan(prefix.isEmpty ? .all : .streams(prefix: prefix), payloads: false)
        while let run = try scan.next() {
            run.forEachEvent { event in
                let number = names.intern(event.streamBytes)
                let last = (event.version, event.position)
                if number == lasts.count { lasts.append(last) } else { lasts[number] = last }
            }
        }
        return lasts.indices.sorted { names[$0].lexicographicallyPrecedes(names[$1]) }.map {
            StreamSummary(name: names[$0].text, version: lasts[$0].version, position: lasts[$0].position)
        }
    }
}
