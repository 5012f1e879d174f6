/// What a store holds and how much room it takes.
package struct Summary: Sendable {
    package struct SegmentFile: Sendable {
        package let name: String
        package let from: Int
        /// Below `from` if it holds no positions.
        package let through: Int
        package let bytes: Int
    }

    package let events: Int
    package let streams: Int
    package let position: Int
    package let segments: [SegmentFile]
    /// Of all files, caches included.
    package let bytes: Int
    package let format: Int
}

extension Store {
    /// Reads every envelope and writes nothing.
    package func summary() throws -> Summary {
        let view = try view()
        var (events, streams) = (0, 0)
        var scan = view.scan(.all, payloads: false)
        while let run = try scan.next() {
            events += run.count
            streams += run.count { $0.version == 1 }
        }
        let active = view.head.segment.first
        let firsts = try Segment.list(in: folder).filter { $0 <= active }
        let segments = try zip(firsts, firsts.dropFirst() + [view.position + 1]).map { first, next in
            let name = Segment.name(first: first)
            return Summary.SegmentFile(name: name, from: first, through: next - 1, bytes: try folder.size(of: name))
        }
        return Summary(
            events: events, streams: streams, position: view.position, segments: segments, bytes: try byteCount(),
            format: FileKind.format)
    }

    /// The size of all of the store's files, caches included.
    package func byteCount() throws -> Int {
        var bytes = try folder.size(of: Note.fileName)
        for first in try Segment.list(in: folder) { bytes += try folder.size(of: Segment.name(first: first)) }
        for part in [folder.index, folder.snapshots, folder.cursors, folder.setAside] {
            for name in try part.list() { bytes += try part.size(of: name) }
        }
        return bytes
    }
}

extension Folder {
    fileprivate func size(of name: String) throws -> Int {
        try unlessMissing { try open(name, for: .reading).status().size } ?? 0
    }
}
