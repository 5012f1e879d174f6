/// What the store remembers of a read model, a bus or a kept projection, in a file beside the consumers' cursors.
package struct DependantRecord: Equatable, Sendable {
    enum Role: UInt8 {
        case readModel = 1
        case bus, projection
    }

    static var suffix: String { ".dependant" }

    let role: Role
    let name: String
    /// A read model's file, or a projection's initial state as JSON.
    var detail = ""
    /// The events that it takes.
    var reach = Reach()
    var tagRules = TagRules()
    /// How far a read model has got for certain.
    var checkpoint: Checkpoint?
    /// The last position that a read model wants.
    var lastWanted = Limits.position
    /// Whether a read model's file still holds text of the rows that it has removed.
    var holdsRemovedText = false
    /// Whether a read model takes in a removal by building its tables anew, for which it needs all its events.
    var rebuilds = false
    /// Where the store was when a read model's file was at that path.
    var storePath = ""

    var fileName: String { Folder.fileName(for: "\(name) \(role.rawValue) \(detail)") + Self.suffix }

    /// The record of a read model whose file has moved along with the store, as when the folder above both is renamed. Nil
    /// unless the store has moved, and its file lay in the part that did.
    func moved(withStoreTo path: String) -> DependantRecord? {
        var old = storePath.split(separator: "/")
        var new = path.split(separator: "/")
        while let name = old.last, name == new.last {
            old.removeLast()
            new.removeLast()
        }
        let file = detail.split(separator: "/")
        guard role == .readModel, !old.isEmpty, file.starts(with: old) else { return nil }
        var moved = self
        moved.detail = "/" + (new + file.dropFirst(old.count)).joined(separator: "/")
        return moved
    }

    func encoded() -> ByteBuffer {
        FileKind.dependant.record { output in
            output.append(role.rawValue)
            output.append(holdsRemovedText ? 1 : 0)
            output.append(rebuilds ? 1 : 0)
            output.append(u64: lastWanted)
            for text in [name, detail, checkpoint?.description ?? "", storePath] { output.append(counted: text) }
            for list in [reach.streams, reach.prefixes, reach.types, reach.tags, tagRules.unkept, tagRules.answered] {
                output.append(list: list)
            }
        }
    }
}

extension DependantRecord {
    /// Nil if the file is damaged, is of a newer version, or bears another's name.
    init?(_ file: any File, named fileName: String) throws {
        let parsed: DependantRecord?
        do {
            parsed = try FileKind.dependant.parse(file, named: fileName) { try Self.read(&$0) }
        } catch let error as EventStoreError where error.kind == .unsupportedFormat {
            return nil
        }
        guard let parsed, parsed.fileName == fileName else { return nil }
        self = parsed
    }

    private static func read(_ reader: inout ByteReader) throws -> DependantRecord {
        guard let role = Role(rawValue: try reader.read()) else { throw Malformed() }
        let holdsRemovedText = try reader.read() as UInt8 == 1
        let rebuilds = try reader.read() as UInt8 == 1
        let lastWanted = try reader.u64()
        var record = DependantRecord(role: role, name: try reader.countedText(), detail: try reader.countedText())
        record.checkpoint = Checkpoint(try reader.countedText())
        record.storePath = try reader.countedText()
        record.lastWanted = lastWanted
        record.rebuilds = rebuilds
        record.holdsRemovedText = holdsRemovedText
        record.reach = Reach(
            streams: try reader.textList(), prefixes: try reader.textList(), types: try reader.textList(),
            tags: try reader.textList())
        record.tagRules = TagRules(unkept: try reader.textList(), answered: try reader.textList())
        return record
    }
}

/// Describes at least every event that something takes, in a form that a file can hold. An empty list rules nothing out.
package struct Reach: Equatable, Sendable {
    /// An event is in one of these streams, or in one that starts with one of these prefixes.
    var streams: [String]
    var prefixes: [String]
    /// It has one of these types, and all of these tags.
    var types: [String]
    var tags: [String]

    package init(streams: [String] = [], prefixes: [String] = [], types: [String] = [], tags: [String] = []) {
        self.streams = streams
        self.prefixes = prefixes
        self.types = types
        self.tags = tags
    }

    init(of query: Query) {
        func texts(_ names: some Sequence<[UInt8]>) -> [String] { names.map { String(decoding: $0, as: UTF8.self) } }
        let typed = query.alternatives.first { $0.allSatisfy { !$0.types.isEmpty } } ?? []
        self.init(
            streams: texts(query.streams.prefix(1)),
            prefixes: query.streams.isEmpty ? texts(query.prefixes.prefix(1)) : [],
            types: texts(typed.flatMap(\.types)),
            tags: texts(query.alternatives.filter { $0.count == 1 }.flatMap { $0[0].tags }))
    }

    /// Whether any event that matches `query` lies within it.
    func meets(_ query: Query, in view: LogView) throws -> Bool {
        let places = streams.map(query.stream) + prefixes.map(query.streams(prefix:))
        return try (places.isEmpty ? [query] : places).contains { place in
            var scan = view.scan(place.types(ifAny: types).tags(tags).limit(1), payloads: false)
            return try scan.next() != nil
        }
    }
}

/// What a dependant's own tags ask of prunes and retractions. Each rule lists how tags begin, through their first colon.
package struct TagRules: Equatable, Sendable {
    /// Each of these tags serves one piece of work. Tombstones for them would fill any size limit.
    var unkept: [String]
    /// Each of these tags joins a server's request to what became of it. Without that, the request would be done again.
    var answered: [String]

    package init(unkept: [String] = [], answered: [String] = []) {
        self.unkept = unkept
        self.answered = answered
    }

    init(joining all: [TagRules]) {
        self.init(unkept: all.flatMap(\.unkept).sortedSetOfNames, answered: all.flatMap(\.answered).sortedSetOfNames)
    }
}
