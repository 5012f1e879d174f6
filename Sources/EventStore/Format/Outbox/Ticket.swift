/// Something that a waiting commit rests on. A condition speaks of positions and versions, which a sync changes. So it is kept
/// as a statement about whatever comes to stand before the commit.
struct Ground: Sendable {
    enum Kind: UInt8 {
        /// No matching event has come, gone or changed there.
        case noEvents = 1
        /// The same, and no erase, forgetting or retraction has reached one.
        case noChanges
        /// The query's stream has an event.
        case exists
    }

    let kind: Kind
    let query: Query
}

/// What a sync must know of a waiting commit, beside its events.
struct Ticket: Sendable {
    /// Nil while the commit stands where it was written, since the log itself then tells.
    var id: CommitID?
    var grounds: [Ground] = []
    /// Whether it is dropped rather than refused if a ground fails, as a timer's input is once another machine has fired that.
    var lapses = false
    /// Whether its cascades stay as they are, as those of a recorded loop do.
    var isFinal = false
    /// Whether it has been moved by a process that lacked the servers for its inputs.
    var awaitsServers = false

    /// Such a ticket is not stored.
    var saysNothing: Bool { id == nil && grounds.isEmpty && !isFinal && !awaitsServers }

    fileprivate func write(to output: inout ByteBuffer) {
        output.append((id == nil ? 0 : 1) | (lapses ? 2 : 0) | (isFinal ? 4 : 0) | (awaitsServers ? 8 : 0))
        id?.write(to: &output)
        output.append(u32: grounds.count)
        for ground in grounds {
            output.append(ground.kind.rawValue)
            ground.query.writeFilters(to: &output)
        }
    }

    /// The tickets in a frame, by the first positions of their commits. Nil if it is not intact.
    static func all(in frame: Frame) -> [Int: Ticket]? {
        frame.parseBody { reader in
            var tickets: [Int: Ticket] = [:]
            while !reader.rest.isEmpty {
                let first = try reader.u64()
                tickets[first] = try Ticket(&reader)
            }
            return tickets
        }
    }
}

extension Ticket {
    fileprivate init(_ reader: inout ByteReader) throws(Malformed) {
        let flags: UInt8 = try reader.read()
        self.init(lapses: flags & 2 != 0, isFinal: flags & 4 != 0, awaitsServers: flags & 8 != 0)
        if flags & 1 != 0 { id = try CommitID(&reader) }
        for _ in 0..<(try reader.u32()) {
            guard let kind = Ground.Kind(rawValue: try reader.read()) else { throw Malformed() }
            let query = try Query(filters: &reader)
            guard kind != .exists || query.streams.count == 1 else { throw Malformed() }
            grounds.append(Ground(kind: kind, query: query))
        }
    }
}

extension Placement {
    /// Its frames for an outbox. Tickets are joined to their commits, so that no crash leaves one without its conditions.
    func framesWithTickets() -> [Frame] {
        var frames = frames(effort: .fast)
        guard tickets.contains(where: { !$0.saysNothing }) else { return frames }
        var last = Frame(.tickets, first: first + versions.count) { body in
            var position = first
            for (commit, ticket) in zip(commits, tickets) {
                defer { position += commit.count }
                guard !ticket.saysNothing else { continue }
                body.append(u64: position)
                ticket.write(to: &body)
            }
        }
        last.header.continuesCommit = true
        for index in frames.indices {
            frames[index].header.continuesCommit = index > 0
            frames[index].header.leavesCommitOpen = true
        }
        return frames + [last]
    }
}

extension Query {
    /// All but its positions, versions, direction and limit.
    fileprivate func writeFilters(to output: inout ByteBuffer) {
        func append(_ names: [[UInt8]]) { output.append(list: names.map { String(decoding: $0, as: UTF8.self) }) }
        for names in [streams, prefixes, excludedTypes] { append(names) }
        output.append(u32: alternatives.count)
        for clauses in alternatives {
            output.append(u32: clauses.count)
            for names in clauses.flatMap({ [$0.types, $0.tags] }) { append(names) }
        }
        output.append(littleEndian: since)
        output.append(littleEndian: until)
        output.append(onlyInputs ? 1 : 0)
    }

    fileprivate init(filters reader: inout ByteReader) throws(Malformed) {
        var query = try reader.textList().reduce(Query.all) { $0.stream($1) }
        query = try reader.textList().reduce(query) { $0.streams(prefix: $1) }
        query = query.excluding(types: try reader.textList())
        for _ in 0..<(try reader.u32()) {
            var clauses: [Clause] = []
            for _ in 0..<(try reader.u32()) {
                clauses.append(Clause(types: try reader.textList(), tags: try reader.textList()))
            }
            query = query.any(of: clauses)
        }
        query = query.since(Timestamp(microseconds: try reader.read())).until(
            Timestamp(microseconds: try reader.read()))
        self = try reader.read() as UInt8 == 1 ? query.inputs() : query
    }
}
