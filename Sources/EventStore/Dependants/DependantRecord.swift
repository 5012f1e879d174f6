/// What the store remembers of a read model, a bus or a kept projection, in a file beside the consumers' cursors.
package struct DependantRecord: Hashable, Sendable {
    enum Role: UInt8 {
        case readModel = 1
        case bus, projection
        /// A type that `decide` has used. Whichever of its states a prune keeps, that counts as keeping it.
        case decision
    }

    static var suffix: String { ".dependant" }
    /// Stands for the file of a replica's read model, in the shared log's list.
    static var someReplica: String { "a replica" }

    let role: Role
    let name: String
    /// A read model's file, or a projection's initial state as JSON, or the key of its entities. In a shared log, the file's
    /// machine and a colon come first.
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
    /// The last position that a read model has no use for.
    var lastUnwanted = 0
    var abilities = ReadModelAbilities()
    /// The projections from whose base states a read model is built on a pruned log.
    var seeds: [String] = []
    /// Where the store was when a read model's file was at that path.
    var storePath = ""

    func fileName(on shelf: any Shelf) throws -> String {
        try shelf.fileName(for: "\(name) \(role.rawValue) \(detail)") + Self.suffix
    }

    /// What a replica tells the shared log. Of a read model, that is only what it would need to be built anew.
    var forOtherMachines: DependantRecord {
        guard role == .readModel else { return self }
        var shown = self
        shown.detail = Self.someReplica
        shown.checkpoint = nil
        shown.holdsRemovedText = false
        shown.storePath = ""
        return shown
    }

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
            output.append(abilities.rawValue)
            output.append(u64: lastUnwanted)
            output.append(u64: lastWanted)
            for text in [name, detail, checkpoint?.description ?? "", storePath] { output.append(counted: text) }
            let names = [reach.streams, reach.prefixes, reach.types, reach.tags, reach.tagPrefixes]
            for list in names + [tagRules.unkept, tagRules.answered, seeds] {
                output.append(list: list)
            }
        }
    }
}

extension DependantRecord {
    /// Nil if the file is damaged, is of a newer version, or bears another's name.
    init?(_ file: [UInt8], named fileName: String, on shelf: any Shelf) throws {
        let parsed: DependantRecord?
        do {
            parsed = try FileKind.dependant.parse(file, onShelfAs: fileName) { try Self.read(&$0) }
        } catch let error as EventStoreError where error.kind == .unsupportedFormat {
            return nil
        }
        guard let parsed, try parsed.fileName(on: shelf) == fileName else { return nil }
        self = parsed
    }

    private static func read(_ reader: inout ByteReader) throws -> DependantRecord {
        guard let role = Role(rawValue: try reader.read()) else { throw Malformed() }
        let holdsRemovedText = try reader.read() as UInt8 == 1
        let abilities = ReadModelAbilities(rawValue: try reader.read())
        let lastUnwanted = try reader.u64()
        let lastWanted = try reader.u64()
        var record = DependantRecord(role: role, name: try reader.countedText(), detail: try reader.countedText())
        record.checkpoint = Checkpoint(try reader.countedText())
        record.storePath = try reader.countedText()
        record.lastWanted = lastWanted
        record.lastUnwanted = lastUnwanted
        record.abilities = abilities
        record.holdsRemovedText = holdsRemovedText
        record.reach = Reach(
            streams: try reader.textList(), prefixes: try reader.textList(), types: try reader.textList(),
            tags: try reader.textList(), tagPrefixes: try reader.textList())
        record.tagRules = TagRules(unkept: try reader.textList(), answered: try reader.textList())
        record.seeds = try reader.textList()
        return record
    }
}

/// What a read model can do about a removal once some of its events have been pruned.
package struct ReadModelAbilities: OptionSet, Hashable, Sendable {
    package let rawValue: UInt8

    package init(rawValue: UInt8) { self.rawValue = rawValue }

    /// It may be built anew from the events that are left.
    package static let startsAfterPruning = Self(rawValue: 1)
    /// It deletes rows by their positions, and so needs no rebuild.
    package static let removesByPosition = Self(rawValue: 2)
    /// It finds the rows of pruned events by their stream or tag.
    package static let erasesPrunedEvents = Self(rawValue: 4)
    /// It finds a subject's values in the rows of pruned events, or its events have no personal values.
    package static let forgetsPrunedValues = Self(rawValue: 8)
}

/// What a dependant's own tags ask of prunes and retractions. Each rule lists how tags begin, through their first colon.
package struct TagRules: Hashable, Sendable {
    /// Each of these tags serves one piece of work. Tombstones for them would fill any size limit.
    var unkept: [String]
    /// Each of these tags joins a server's request to what became of it. Without that, the request would be done again.
    var answered: [String]

    package init(unkept: [String] = [], answered: [String] = []) {
        self.unkept = unkept
        self.answered = answered
    }

    /// Whether a tag serves only the dependant's own bookkeeping.
    func isOwn(_ tag: String) -> Bool { (unkept + answered).contains(where: tag.hasPrefix) }

    init(joining all: [TagRules]) {
        self.init(unkept: all.flatMap(\.unkept).sortedSetOfNames, answered: all.flatMap(\.answered).sortedSetOfNames)
    }
}
