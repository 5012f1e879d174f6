/// How the events of one entity are known: by the rest of their stream's name, or of one of their tags, after a prefix.
package struct EntityKey: Hashable, Sendable, CustomStringConvertible {
    enum Kind: UInt8 {
        case stream = 1
        case tag
    }

    let kind: Kind
    let prefix: String

    package var description: String { "\(kind == .stream ? "streams" : "tags") \(prefix)" }

    /// Matches at least the events of every entity.
    var query: Query { kind == .stream ? .streams(prefix: prefix) : .all }

    func query(for id: String) -> Query { kind == .stream ? .stream(prefix + id) : .tags(prefix + id) }

    /// Nil if the name lacks the prefix.
    func id(in name: some Collection<UInt8>) -> [UInt8]? {
        name.starts(with: prefix.utf8) ? Array(name.dropFirst(prefix.utf8.count)) : nil
    }
}

/// What a base state says of one entity.
struct EntityEntry: Sendable {
    enum Content: Equatable, Sendable {
        case state(JSON)
        /// It is as new. This hides the entity's state in an older file.
        case dropped
        /// Some of its events were pruned while nothing kept its state.
        case unknown
    }

    let id: [UInt8]
    var content: Content
}

/// The base states of one type of projection, one for each entity. They lie in sorted files, which never change.
///
/// A prune adds a file with the states that have changed, and merges the files that are not much larger into it. So a state
/// is copied a few times in the life of a store, and a look-up reads one page of a few files.
struct EntityTable: Sendable {
    /// The ids strictly between two others. Nil is open-ended.
    struct Gap: Sendable {
        let after: [UInt8]?
        let before: [UInt8]?

        func contains(_ id: [UInt8]) -> Bool {
            after?.lexicographicallyPrecedes(id) != false && before.map(id.lexicographicallyPrecedes) != false
        }
    }

    /// Some entity's id. The owner's filter and initial state are that one's.
    var sample: String?
    /// The cut when it was first kept. It knows nothing of the events up to there.
    let coversAfter: Int
    /// Whether some event has belonged to two entities.
    var sharesEvents = false
    /// False if its projection reads only envelopes, and so holds nothing that an erase removes.
    var readsContent = true
    /// Oldest and largest first.
    var files: [EntityFile] = []
    /// The entities whose states a repair has lost, unless they have one.
    var lost: [Gap] = []

    /// What has yet to be written, by id. It is newer than every file.
    var changes: [[UInt8]: EntityEntry.Content] = [:]
    /// Whether all files are to be written anew, so that no replaced state stays on the disk.
    var purges = false

    var isEmpty: Bool { files.isEmpty && changes.isEmpty }

    func write(to body: inout ByteBuffer) {
        func append(_ id: [UInt8]?) {
            body.append(u32: id.map { $0.count + 1 } ?? 0)
            body.append(contentsOf: id ?? [])
        }
        append(sample.map { Array($0.utf8) })
        body.append(u64: coversAfter)
        body.append((sharesEvents ? 1 : 0) | (readsContent ? 2 : 0))
        body.append(u32: files.count)
        for file in files {
            body.append(littleEndian: file.id)
            for number in [file.entryCount, file.pageCount, file.directoryOffset, file.byteCount] {
                body.append(u64: number)
            }
        }
        body.append(u32: lost.count)
        for gap in lost {
            append(gap.after)
            append(gap.before)
        }
    }
}

extension EntityTable {
    init(_ reader: inout ByteReader) throws {
        func id() throws -> [UInt8]? {
            let size = try reader.u32()
            return size == 0 ? nil : Array(try reader.bytes(size - 1))
        }
        self.init(sample: try id().map { String(decoding: $0, as: UTF8.self) }, coversAfter: try reader.u64())
        let flags = try reader.read() as UInt8
        sharesEvents = flags & 1 != 0
        readsContent = flags & 2 != 0
        for _ in 0..<(try reader.u32()) {
            files.append(
                EntityFile(
                    id: try reader.read(), entryCount: try reader.u64(), pageCount: try reader.u64(),
                    directoryOffset: try reader.u64(), byteCount: try reader.u64()))
        }
        for _ in 0..<(try reader.u32()) { lost.append(Gap(after: try id(), before: try id())) }
    }
}

/// Names a file of entities' states. It is laid out as a sealed segment without positions: pages, and then their directory.
struct EntityFile: Hashable, Sendable {
    static var suffix: String { ".states" }

    /// Random. It is the id in the file's header too.
    let id: UInt64
    var entryCount = 0
    var pageCount = 0
    var directoryOffset = 0
    var byteCount = 0

    var name: String { String(id, radix: 16) + Self.suffix }
}
