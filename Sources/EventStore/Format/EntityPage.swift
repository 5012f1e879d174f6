/// Some entries of a file of entities' states, in the order of their ids.
struct EntityPage {
    /// A look-up unpacks a whole page, so it is small. A smaller one would compress badly.
    static var targetBytes: Int { 8 << 10 }

    /// Its place in the file, from 0.
    let number: Int
    private let content: SharedBytes

    /// Nil if the frame is not intact.
    init?(_ frame: Frame) {
        guard frame.header.kind == .entityPage, let parsed = frame.parseBody({ (try $0.u32(), try $0.packedRest()) })
        else { return nil }
        (number, content) = parsed
    }

    static func frame(numbered number: Int, holding entries: Bytes) -> Frame {
        Frame(.entityPage, first: 1) { body in
            body.append(u32: number)
            body.append(packing: entries)
        }
    }

    /// Appends an entry as a page holds it.
    static func write(_ entry: EntityEntry, to output: inout ByteBuffer) {
        output.append(varint: UInt64(entry.id.count))
        output.append(contentsOf: entry.id)
        switch entry.content {
        case .dropped: output.append(varint: 0)
        case .unknown: output.append(varint: 1)
        case .state(let state):
            output.append(varint: UInt64(state.bytes.count + 2))
            output.append(contentsOf: state.bytes)
        }
    }

    /// Whether any of its entries may hold a value about the subject.
    func mayName(_ subject: String) -> Bool {
        withExtendedLifetime(content) { Blanking.mayName(subject, content.buffer.bytes) }
    }

    /// The entries whose ids `isWanted` picks.
    func entries(where isWanted: (Bytes) -> Bool = { _ in true }) throws(Malformed) -> [EntityEntry] {
        defer { withExtendedLifetime(content) {} }
        var found: [EntityEntry] = []
        var reader = ByteReader(content.buffer.bytes)
        while !reader.rest.isEmpty {
            let id = try reader.bytes(reader.count(atMost: Limits.nameBytes))
            let code = try reader.count(atMost: Limits.commitBytes)
            let state = try reader.bytes(max(code - 2, 0))
            guard isWanted(id) else { continue }
            var entry = EntityEntry(id: Array(id), content: code == 0 ? .dropped : .unknown)
            if code >= 2 {
                guard let checked = try? JSONScanner.validate(state) else { throw Malformed() }
                entry.content = .state(JSON(checked))
            }
            found.append(entry)
        }
        return found
    }
}

/// Where each page of a file of entities' states lies, and the id that it begins with. It is searched as it is stored.
struct EntityDirectory: Sendable {
    /// A page's offset in the file, and where its first id ends among the ids.
    private static var placeBytes: Int { 12 }

    private let frame: Frame
    private let count: Int

    /// Nil if the frame is not intact, or is not of that many pages.
    init?(_ frame: Frame, pageCount: Int) {
        guard frame.header.kind == .entityDirectory, frame.isIntact, pageCount <= frame.envelope.count / Self.placeBytes
        else { return nil }
        self.frame = frame
        count = pageCount
    }

    static func frame(of pages: [(offset: Int, firstID: [UInt8])]) -> Frame {
        Frame(.entityDirectory, first: 1) { body in
            var end = 0
            for page in pages {
                end += page.firstID.count
                body.append(u64: page.offset)
                body.append(u32: end)
            }
            for page in pages { body.append(contentsOf: page.firstID) }
        }
    }

    func offset(ofPage number: Int) throws(Malformed) -> Int { try place(number).offset }

    /// The only page that could hold an id. Nil if that comes before them all.
    func page(holding id: [UInt8]) throws -> Int? {
        let ids = frame.envelope.part(from: count * Self.placeBytes)
        let next = try (0..<count).partitionPoint { number in
            let start = number == 0 ? 0 : try place(number - 1).idEnd
            return id.lexicographicallyPrecedes(try ids.checkedPart(start..<max(start, try place(number).idEnd)))
        }
        return next == 0 ? nil : next - 1
    }

    private func place(_ number: Int) throws(Malformed) -> (offset: Int, idEnd: Int) {
        var reader = ByteReader(frame.envelope.part(from: number * Self.placeBytes))
        return (try reader.u64(), try reader.u32())
    }
}
