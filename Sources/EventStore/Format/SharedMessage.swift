/// Where a shared log, or a cache of it, stands after one message. Equal ends mean equal histories.
struct SharedEnd: Equatable {
    let log: LogID
    let sequence: Int
    /// Its fingerprint also covers the intents that follow the last commit.
    let point: HistoryPoint
}

extension HistoryPoint {
    /// Two histories may differ in nothing but an intent.
    func followed(by intent: Alteration) -> HistoryPoint {
        let time = UInt64(bitPattern: intent.time?.microseconds ?? 0)
        return HistoryPoint(position: position, fingerprint: XXHash.hash(time, seed: fingerprint))
    }
}

/// One commit, some commits of a replica, or one intent, as a shared log holds it. docs/format.md has the layout.
///
/// Message 1 is neither, and gives the log its id. A prune removes every message before the one that holds the cut. That one
/// then has the prologue, and what is left of its commit.
struct SharedMessage {
    /// What it builds on. With a prologue, that is the cut.
    var base: SharedEnd
    /// Its events, and gaps for those that have been retracted.
    private(set) var frames: [Frame] = []
    /// Its last one. Nil if it has no events.
    private(set) var commit: Commit?
    /// Set if the commit is the first to write some names. With a prologue, it has all that were written before.
    var names: NameCatalog?
    var intent: Alteration?
    var prologue: SharedPrologue?
    /// The number of the intent that last rewrote it, or 0. An intent has its own if it came with a new prologue.
    var revision = 0
    /// The commits of replicas that it holds. With a prologue, it also has all that were pruned.
    var commitIDs = CommitIDs()
    /// Only a replica's message can.
    private var hasSeveralCommits = false
    /// Where its last frame ends.
    private var lastPoint: HistoryPoint?

    var sequence: Int { base.sequence + 1 }
    var bringsPrologue: Bool { intent != nil && revision == sequence }

    var end: SharedEnd {
        SharedEnd(log: base.log, sequence: sequence, point: lastPoint ?? intent.map(base.point.followed) ?? base.point)
    }

    private var format: Int {
        if hasSeveralCommits || !commitIDs.isEmpty { return 6 }
        return revision > 0 ? 5 : intent != nil ? 3 : names != nil ? 2 : 1
    }

    func encoded() -> ByteBuffer {
        FileKind.message.record(format: format) { output in
            base.log.write(to: &output)
            output.append(u64: sequence)
            base.point.write(to: &output)
            if format >= 5 { output.append(u64: revision) }
            let next = base.point.position + 1
            if format == 6 { Frame(.commitIDs, first: next, body: commitIDs.write).writeUnplaced(to: &output) }
            let others = [names?.frame(before: next), intent?.frame].compactMap { $0 }
            for frame in (prologue?.frames ?? []) + others + frames { frame.writeUnplaced(to: &output) }
        }
    }

    /// Gives it these frames, joined as if they were one commit, so that no crash leaves a cache with half of a message.
    mutating func setFrames(_ new: [Frame]) throws {
        (frames, commit, lastPoint) = ([], nil, nil)
        for (index, var frame) in new.enumerated() {
            frame.header.continuesCommit = index > 0
            frame.header.leavesCommitOpen = index < new.count - 1
            try add(frame)
        }
    }

    private mutating func add(_ frame: Frame) throws {
        let header = frame.header
        guard header.first == (lastPoint ?? base.point).position + 1 else { throw Malformed() }
        if header.kind == .retracted {
            guard let gap = RetractedCommits(frame), gap.sequence == sequence else { throw Malformed() }
            lastPoint = gap.historyPoint(at: header.last)
        } else {
            guard header.kind == .events, case let block = try Block(whole: frame) else { throw Malformed() }
            for next in (0..<block.envelope.commitCount).map(block.envelope.commit(numbered:)) {
                guard next.sequence == sequence else { throw Malformed() }
                if commit?.isLike(next) == false { hasSeveralCommits = true }
                commit = next
            }
            lastPoint = block.historyPoint(at: block.count - 1)
        }
        frames.append(frame)
    }
}

extension SharedMessage {
    init(after base: SharedEnd) { self.init(base: base) }

    init(founding log: LogID) { self.init(after: SharedEnd(log: log, sequence: 0, point: .start)) }

    /// Appends that share a message become one commit.
    init(_ placement: Placement, after base: SharedEnd) {
        var commit = placement.commits[0]
        commit.count = placement.versions.count
        commit.sequence = base.sequence + 1
        var whole = placement
        whole.commits = [commit]
        self.init(
            base: base, frames: whole.frames(effort: .fast, allowing: .plain), commit: commit, names: placement.names,
            lastPoint: HistoryPoint(position: base.point.position + commit.count, commit: commit.identity))
    }

    /// A replica's commits keep their own times and seeds.
    init(pushing placement: Placement, after base: SharedEnd) throws {
        self.init(base: base, names: placement.names)
        var numbered = placement
        for index in numbered.commits.indices { numbered.commits[index].sequence = sequence }
        for id in placement.tickets.compactMap(\.id) { commitIDs.insert(id) }
        try setFrames(numbered.frames(effort: .fast, allowing: .plain))
    }

    /// The intent is made to cover all that comes before it.
    init(_ given: Alteration, at time: Timestamp, after base: SharedEnd) {
        var intent = given
        intent.through = base.point.position
        intent.sequence = base.sequence + 1
        intent.time = given.time ?? min(max(time, Timestamp.range.lowerBound), Timestamp.range.upperBound)
        self.init(base: base, intent: intent)
    }

    /// Checks every byte, since a cache will vouch for whatever it takes in.
    init(parsing bytes: [UInt8], sequence: Int, of logName: String) throws {
        let owner = SharedBytes(capacity: bytes.count)
        bytes.withUnsafeBytes { owner.buffer.append($0) }
        let stored = owner.buffer.bytes
        let parsed = try FileKind.message.parse(stored, from: "Message \(sequence) of \(logName)") { reader in
            let log = try LogID(&reader)
            guard log != .none, try reader.u64() == sequence else { throw Malformed() }
            var message = Self(after: SharedEnd(log: log, sequence: sequence - 1, point: try HistoryPoint(&reader)))
            let format = FileKind.format(of: stored) ?? 1
            if format >= 5 { message.revision = try reader.u64() }
            if format == 6 {
                let ids = try Frame(unplaced: &reader, in: owner).parseBody { try CommitIDs(&$0) }
                guard let ids else { throw Malformed() }
                message.commitIDs = ids
            }
            try message.readFrames(from: &reader, in: owner)
            return message
        }
        guard let parsed else { throw Self.damage(at: sequence, of: logName) }
        self = parsed
    }

    static func damage(at sequence: Int, of logName: String) -> EventStoreError {
        EventStoreError(
            .damaged,
            "Message \(sequence) of \(logName) is damaged, or another program published it. Nothing from there on can be read."
        )
    }

    private mutating func readFrames(from reader: inout ByteReader, in owner: SharedBytes) throws {
        var found = SharedPrologue()
        while !reader.rest.isEmpty {
            let frame = try Frame(unplaced: &reader, in: owner)
            let header = frame.header
            if frames.isEmpty, names == nil {
                if revision > sequence, try found.take(frame) { continue }
                names = NameCatalog(frame)
                intent = reader.rest.isEmpty ? Alteration(frame) : nil
                if names != nil || intent != nil { continue }
            }
            guard revision > 0 || header.kind == .events && header.layout == .plain,
                header.continuesCommit == !frames.isEmpty, header.leavesCommitOpen == !reader.rest.isEmpty
            else { throw Malformed() }
            try add(frame)
        }
        if found.cut.point.position > 0 || sequence == 1 && revision > 0 { prologue = found }
        guard isCoherent else { throw Malformed() }
    }

    private var isCoherent: Bool {
        if let prologue { return intent == nil && prologue.cut.point == base.point && (sequence > 1 || frames.isEmpty) }
        guard let intent else { return frames.isEmpty == (sequence == 1) }
        return sequence > 1 && intent.through == base.point.position && intent.sequence == sequence && !intent.isRepair
            && (intent.conversion ?? .rekey) == .rekey
    }
}
