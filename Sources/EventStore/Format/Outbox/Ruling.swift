/// What a sync has decided about a waiting commit, where that is not what the app was told at first.
struct Ruling: Sendable {
    let commit: CommitID
    /// That of the refused commit's first event, or of the input whose cascade has changed.
    let id: String
    /// Why it was refused. Nil if it was stored with another cascade.
    let reason: String?
    var before: PackedEvents
    /// It has no events if the commit was refused.
    var after = PackedEvents()
    /// Whether no sync has reported it yet.
    var isNews = true

    var frame: Frame {
        Frame(.ruling, first: 1) { body in
            body.append(isNews ? 1 : 0)
            commit.write(to: &body)
            body.append(counted: id)
            body.append(counted: reason ?? "")
            body.append(u32: before.bytes.count)
            body.append(contentsOf: before.bytes)
            body.append(contentsOf: after.bytes)
        }
    }
}

extension Ruling {
    init(_ frame: Frame) throws(Malformed) {
        let parsed = frame.parseBody { reader in
            let isNews = try reader.read() as UInt8 == 1
            let commit = try CommitID(&reader)
            let id = try reader.countedText()
            let reason = try reader.countedText()
            let before = try PackedEvents(checking: reader.bytes(reader.u32()))
            return Ruling(
                commit: commit, id: id, reason: reason.isEmpty ? nil : reason, before: before,
                after: try PackedEvents(checking: reader.rest), isNews: isNews)
        }
        guard frame.header.kind == .ruling, let parsed else { throw Malformed() }
        self = parsed
    }
}

/// The events of one commit or one cascade, outside any log, as the frames that a message would hold.
struct PackedEvents: Sendable {
    fileprivate var bytes: [UInt8] = []

    func blocks() throws(Malformed) -> [Block] {
        let owner = SharedBytes(capacity: bytes.count)
        owner.buffer.append(contentsOf: bytes)
        var reader = ByteReader(owner.buffer.bytes)
        var blocks: [Block] = []
        while !reader.rest.isEmpty { blocks.append(try Block(whole: Frame(unplaced: &reader, in: owner))) }
        return blocks
    }
}

extension PackedEvents {
    init(_ placement: Placement) {
        var output = ByteBuffer()
        for frame in placement.frames(effort: .fast) { frame.writeUnplaced(to: &output) }
        bytes = Array(output.bytes)
    }

    fileprivate init(checking stored: Bytes) throws(Malformed) {
        bytes = Array(stored)
        _ = try blocks()
    }
}
