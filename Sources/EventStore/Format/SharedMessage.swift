/// Where a shared log, or a cache of it, stands after one message. Equal ends mean equal histories.
struct SharedEnd: Equatable {
    let log: LogID
    let sequence: Int
    let point: HistoryPoint
}

/// One commit as a shared log holds it. docs/cluster.md has the layout.
///
/// Message 1 has no frames. It only gives the log its id. Any other without frames states an intent.
struct SharedMessage {
    /// What it builds on.
    let base: SharedEnd
    let frames: [Frame]
    let commit: Commit?
    /// Set if the commit is the first to write some names.
    var names: NameCatalog?
    var intent: Alteration?

    var sequence: Int { base.sequence + 1 }

    var end: SharedEnd {
        guard let commit, let last = frames.last?.header.last else {
            return SharedEnd(log: base.log, sequence: sequence, point: base.point)
        }
        return SharedEnd(
            log: base.log, sequence: sequence,
            point: HistoryPoint(position: last, fingerprint: commit.fingerprint(at: last)))
    }

    func encoded() -> ByteBuffer {
        FileKind.message.record(format: intent != nil ? 3 : names != nil ? 2 : 1) { output in
            base.log.write(to: &output)
            output.append(u64: sequence)
            base.point.write(to: &output)
            for var frame in [names?.frame(before: base.point.position + 1), intent?.frame].compactMap({ $0 }) + frames
            {
                frame.header.segmentChecksum = 0
                frame.header.previousChecksum = 0
                frame.header.durable = 0
                frame.write(at: 0, to: &output)
            }
        }
    }
}

extension SharedMessage {
    init(founding log: LogID) {
        self.init(base: SharedEnd(log: log, sequence: 0, point: .start), frames: [], commit: nil)
    }

    /// Appends that share a message become one commit, so that no crash leaves a cache with half of a message.
    init(_ placement: Placement, after base: SharedEnd) {
        var commit = placement.commits[0]
        commit.count = placement.versions.count
        commit.sequence = base.sequence + 1
        var whole = placement
        whole.commits = [commit]
        self.init(
            base: base, frames: whole.frames(effort: .fast, allowing: .plain), commit: commit,
            names: placement.names)
    }

    /// Checks every byte, since a cache will vouch for whatever it takes in.
    init(parsing bytes: [UInt8], sequence: Int, of logName: String) throws {
        let owner = SharedBytes(capacity: bytes.count)
        bytes.withUnsafeBytes { owner.buffer.append($0) }
        let name = "Message \(sequence) of \(logName)"
        let parsed = try FileKind.message.parse(owner.buffer.bytes, from: name) { reader in
            let log = try LogID(&reader)
            let claimed = try reader.u64()
            let point = try HistoryPoint(&reader)
            guard log != .none, claimed == sequence, reader.rest.isEmpty == (sequence == 1) else { throw Malformed() }
            return try Self(
                after: SharedEnd(log: log, sequence: sequence - 1, point: point), framesFrom: &reader, in: owner)
        }
        guard let parsed else {
            throw Self.damage(at: sequence, of: logName)
        }
        self = parsed
    }

    static func damage(at sequence: Int, of logName: String) -> EventStoreError {
        EventStoreError(
            .damaged,
            "Message \(sequence) of \(logName) is damaged, or another program published it. Nothing from there on can be read."
        )
    }

    private init(after base: SharedEnd, framesFrom reader: inout ByteReader, in owner: SharedBytes) throws {
        var frames = [Frame]()
        var commit = Commit?.none
        var names = NameCatalog?.none
        var intent = Alteration?.none
        while !reader.rest.isEmpty {
            guard let header = FrameHeader(try reader.bytes(FrameHeader.size), at: 0) else { throw Malformed() }
            let frame = Frame(header: header, body: try reader.bytes(header.frameSize - FrameHeader.size), owner: owner)
            if frames.isEmpty, !reader.rest.isEmpty, names == nil, let found = NameCatalog(frame) {
                names = found
                continue
            }
            if frames.isEmpty, names == nil, reader.rest.isEmpty, let found = Alteration(frame) {
                guard found.through == base.point.position, found.sequence == base.sequence + 1,
                    found.conversion == .rekey
                else { throw Malformed() }
                intent = found
                continue
            }
            guard header.kind == .events else { throw Malformed() }
            let block = try Block(whole: frame)
            guard header.layout == .plain, header.first == (frames.last?.header.last ?? base.point.position) + 1,
                header.continuesCommit == !frames.isEmpty, header.leavesCommitOpen == !reader.rest.isEmpty,
                block.envelope.commitCount == 1, block.commit(at: 0).sequence == base.sequence + 1
            else { throw Malformed() }
            frames.append(frame)
            commit = block.commit(at: 0)
        }
        self.init(base: base, frames: frames, commit: commit, names: names, intent: intent)
    }
}
