import EventStore

/// A set follows a log as one: one scan, one decoding of each event, and one snapshot.
///
/// A snapshot holds each server's bytes after their length. A negative length `-n` stands for the same bytes as the
/// `n`th server's, so servers that keep the same table store it once. The rest is the ledger of timers and
/// effects.
extension ServerSet: Fold {
    /// Matches at least every event that some server applies.
    package var filter: Query { hearsOtherStreams ? .all : streams.cover }

    /// If the servers share a filter, the index can skip all else, unless the ledger needs some of that.
    package func filter(after position: Int, in view: LogView) throws -> Query {
        guard audiences.count == 1, view.position - position > LogView.quickerReadThanIndexed else { return filter }
        var work = view.scan(.tags(ledger.tag).after(position).limit(1), payloads: false)
        return try work.next() == nil ? audiences[0].filter : filter
    }

    package var snapshotFamily: String { members.map(\.name).joined(separator: "+") }

    package func requireReadable(after position: Int, in view: LogView) throws {
        for member in members { try member.requireReadable(after: position, in: view) }
    }

    package func take(_ record: RecordedEvent) throws { try apply(record) }

    package func pack(into buffer: inout ByteBuffer) throws {
        var parts: [Range<Int>] = []
        for member in members {
            let header = buffer.count
            buffer.append(littleEndian: Int64(0))
            let start = buffer.count
            try member.pack(into: &buffer)
            var part = start..<buffer.count
            var length = Int64(part.count)
            if let twin = parts.firstIndex(where: { sameBytes(buffer[$0], buffer[part]) }) {
                buffer.truncate(to: start)
                part = parts[twin]
                length = -Int64(twin + 1)
            }
            withUnsafeBytes(of: length.littleEndian) { buffer.overwrite(at: header, with: $0) }
            parts.append(part)
        }
        ledger.pack(into: &buffer)
    }

    package func unpack(_ bytes: Bytes) throws {
        let malformed = EventStoreError(.undecodable, "The servers' snapshot is malformed.")
        var parts: [[UInt8]] = []
        var rest = bytes[...]
        for member in members {
            guard rest.count >= 8 else { throw malformed }
            let length = Int(truncatingIfNeeded: Int64(littleEndian: rest.loadUnaligned(as: Int64.self)))
            rest = rest.dropFirst(8)
            guard (-parts.count...rest.count).contains(length) else { throw malformed }
            let part = length < 0 ? parts[-length - 1] : Array(Bytes(rebasing: rest.prefix(length)))
            rest = rest.dropFirst(max(length, 0))
            try member.unpack(part)
            parts.append(part)
        }
        try ledger.unpack(Bytes(rebasing: rest))
    }

    package func register(with types: TypeRegistry, reading view: LogView) throws {
        for server in initialServers { try server.register(with: types, reading: view) }
    }

    /// Names the servers as they started, which together with the log decides their states.
    package var snapshotKey: String {
        get throws {
            var state = ByteBuffer()
            var key = "servers of \(stream)"
            for member in initialServers.map({ $0.boxed(on: streams) }) {
                state.truncate()
                try member.pack(into: &state)
                let filter = member.filter
                key += "\n\(member.identity) \(XXHash.hash(state.bytes))"
                key += " \(filter.fingerprint) \(filter.lowerPosition) \(filter.upperPosition)"
            }
            return key
        }
    }
}
