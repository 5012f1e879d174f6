/// Which events an erase removes the content of.
package enum EraseTarget: Sendable {
    case stream(String)
    case tag(String)

    package var name: String {
        switch self {
        case .stream(let name), .tag(let name): name
        }
    }

    package var query: Query {
        switch self {
        case .stream(let name): .stream(name)
        case .tag(let name): .tags(name)
        }
    }
}

/// A change to what the log already holds, as committed before any of its work is done.
struct Alteration: Sendable {
    enum Job: Sendable {
        case erase(EraseTarget)
        case repair
        case prune(through: Int)
        case retract(through: Int)
    }

    /// The first position that it touches.
    var from: Int
    /// The end of the log when it ran.
    let through: Int
    /// The log has this epoch until the work is finished.
    var epoch: Epoch
    let job: Job
    /// Whether an erase takes each cascade that has one of the target's events.
    var takesCascades = false
    /// When it began. An intent need not say.
    var time: Timestamp?

    /// Nil unless it is an erase.
    var target: EraseTarget? { if case .erase(let target) = job { target } else { nil } }

    /// Whether it promises that some bytes are in no file afterwards.
    var destroysContent: Bool {
        switch job {
        case .erase, .retract: true
        case .repair, .prune: false
        }
    }

    var isPrune: Bool { if case .prune = job { true } else { false } }
    var isRepair: Bool { if case .repair = job { true } else { false } }

    /// The positions that it takes out of the log. Nil unless it is a retraction.
    var retracted: Range<Int>? { if case .retract(let last) = job { from..<last + 1 } else { nil } }

    /// For people.
    var name: String {
        switch job {
        case .erase: "erase"
        case .repair: "repair"
        case .prune: "prune"
        case .retract: "retraction"
        }
    }

    var frame: Frame {
        Frame(kind, first: through + 1) { body in
            body.append(u64: epoch.number)
            body.append(u64: from)
            switch job {
            case .erase(.stream(let name)):
                body.append(1)
                body.append(counted: name)
            case .erase(.tag(let name)):
                body.append(2)
                body.append(counted: name)
            case .prune(let last), .retract(let last): body.append(u64: last)
            case .repair: break
            }
            if takesCascades || time != nil { body.append(takesCascades ? 1 : 0) }
            if let time { body.append(littleEndian: time.microseconds) }
        }
    }

    var finishingFrame: Frame { Frame(.finished, first: through + 1) { $0.append(u64: epoch.finished.number) } }

    private var kind: FrameHeader.Kind {
        switch job {
        case .erase: .erase
        case .repair: .repair
        case .prune: .prune
        case .retract: .retract
        }
    }
}

extension Alteration {
    init?(_ frame: Frame) {
        guard frame.header.kind.isIntent else { return nil }
        let parsed = frame.parseBody { reader in
            let epoch = try reader.epoch()
            let from = try reader.u64()
            guard epoch.isUnfinished else { throw Malformed() }
            let job = try Job(frame.header, from: from, &reader)
            var alteration = Alteration(from: from, through: frame.header.first - 1, epoch: epoch, job: job)
            if !reader.rest.isEmpty { alteration.takesCascades = try reader.read() as UInt8 == 1 }
            if !reader.rest.isEmpty { alteration.time = try reader.timestamp() }
            return alteration
        }
        guard let parsed else { return nil }
        self = parsed
    }
}

extension Alteration.Job {
    fileprivate init(_ header: FrameHeader, from first: Int, _ reader: inout ByteReader) throws {
        switch header.kind {
        case .erase:
            let selector = try reader.read() as UInt8
            let name = try reader.countedText()
            guard selector == 1 || selector == 2 else { throw Malformed() }
            self = .erase(selector == 1 ? .stream(name) : .tag(name))
        case .prune, .retract:
            let last = try reader.u64()
            guard first >= 1, first <= last + 1, last < header.first else { throw Malformed() }
            self = header.kind == .prune ? .prune(through: last) : .retract(through: last)
        default:
            self = .repair
        }
    }
}
