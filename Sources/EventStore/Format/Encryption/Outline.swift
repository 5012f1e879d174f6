// An encrypted frame's *outline* stands in the clear, and its tag vouches for it. It is what recovery, `verify` and a backup
// need to work without a key: sizes, positions and times, and never a name or a value.

extension FrameHeader.Kind {
    /// Whether its body holds only such numbers, and so is its own outline.
    var isPublic: Bool {
        switch self {
        case .seal, .lost, .repair, .finished, .prune, .retract, .pruned, .retracted, .tombstoneFile, .conversion: true
        case .events, .erase, .erasePart, .forget, .readmit, .tombstones, .baseState, .eventNames, .entityBase,
            .entityPage, .entityDirectory, .tickets, .ruling, .commitIDs:
            false
        }
    }
}

/// The outline of a frame of events.
struct BlockOutline {
    /// When its first and its last commit were recorded.
    let recorded: ClosedRange<Timestamp>
    /// The last commit's number in a shared log.
    let sequence: Int

    init(first: Commit, last: Commit) {
        recorded = min(first.recorded, last.recorded)...last.recorded
        sequence = last.sequence
    }

    /// Nil unless the frame is an intact outline of events.
    init?(_ frame: Frame) {
        guard frame.header.kind == .events, frame.header.protection == .outline else { return nil }
        var reader = ByteReader(frame.envelope)
        guard let last = try? reader.timestamp(),
            let span = try? reader.count(atMost: Int(last.microseconds - Timestamp.range.lowerBound.microseconds)),
            let sequence = try? reader.count(atMost: Int(ByteReader.numberLimit))
        else { return nil }
        recorded = Timestamp(microseconds: last.microseconds - Int64(span))...last
        self.sequence = sequence
    }

    func write(to output: inout ByteBuffer) {
        output.append(littleEndian: recorded.upperBound.microseconds)
        output.append(varint: UInt64(recorded.upperBound.microseconds - recorded.lowerBound.microseconds))
        output.append(varint: UInt64(sequence))
    }
}

extension Frame {
    /// Appends the outline of an intact frame, after its length.
    func writeOutline(to output: inout ByteBuffer) {
        var outline = ByteBuffer(capacity: 32)
        func take(_ frame: Frame?) { withExtendedLifetime(frame) { outline.append(frame?.envelope ?? .none) } }
        if header.kind.isPublic {
            take(self)
        } else if header.kind == .events {
            (blockOutline ?? (try? Block(envelopeOf: self)).map(\.outline))?.write(to: &outline)
        } else if header.kind.isIntent {
            take(Alteration(self)?.withoutNames.frame)
        } else if header.kind == .entityBase {
            take(BaseState(self)?.withOnlyFiles.frame)
        }
        output.append(varint: UInt64(outline.count))
        output.append(outline.bytes)
    }
}

extension Block {
    fileprivate var outline: BlockOutline { BlockOutline(first: commit(at: 0), last: commit(at: count - 1)) }
}

extension Alteration {
    fileprivate var withoutNames: Alteration {
        var bare = self
        bare.fields = []
        switch job {
        case .erase: bare.job = .erase(.stream(""))
        case .forget: bare.job = .forget(subject: "?")
        case .readmit: bare.job = .readmit(subject: "?")
        case .repair, .prune, .retract, .convert: break
        }
        return bare
    }
}

extension BaseState {
    fileprivate var withOnlyFiles: BaseState {
        var owner = Owner(name: "", bus: "", version: 0, filter: "", types: [], initial: .null)
        owner.key = EntityKey(kind: .stream, prefix: "")
        let table = EntityTable(coversAfter: 0, files: entities?.files ?? [])
        return BaseState(owner: owner, shape: 0, stream: "", skippedTypes: [], state: .null, entities: table)
    }
}
