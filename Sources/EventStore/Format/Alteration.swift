/// Which events an erase removes the content of.
package enum EraseTarget: Sendable {
    case stream(String)
    case tag(String)
    case positions(ClosedRange<Int>)

    /// Empty for positions.
    package var name: String {
        switch self {
        case .stream(let name), .tag(let name): name
        case .positions: ""
        }
    }

    package var query: Query {
        switch self {
        case .stream(let name): .stream(name)
        case .tag(let name): .tags(name)
        case .positions(let range): .all.after(range.lowerBound - 1).through(range.upperBound)
        }
    }
}

/// A change to what the log already holds, as committed before any of its work is done.
struct Alteration: Sendable {
    enum Job: Sendable {
        case erase(EraseTarget)
        case forget(subject: String)
        case readmit(subject: String)
        case repair
        case prune(through: Int)
        case retract(through: Int)
        case convert(Conversion)
    }

    enum Conversion: UInt8, Sendable {
        case encrypt = 1
        case decrypt, rekey
    }

    /// The first position that it touches.
    var from: Int
    /// The end of the log when it ran.
    var through: Int
    /// The log has this epoch until the work is finished.
    var epoch: Epoch
    var job: Job
    /// Whether an erase takes each cascade that has one of the target's events.
    var takesCascades = false
    /// If there are any, an erase only sets these to null. Each is a dotted path that begins with `data` or `metadata`.
    var fields: [String] = []
    /// When it began. An intent need not say.
    var time: Timestamp?
    /// The number of its message in a shared log, or 0. It is stored only with a time.
    var sequence = 0

    /// Nil unless it is an erase.
    var target: EraseTarget? { if case .erase(let target) = job { target } else { nil } }

    /// Whether it promises that some bytes are in no file afterwards.
    var destroysContent: Bool {
        switch job {
        case .erase, .forget, .retract: true
        case .readmit, .repair, .prune, .convert: false
        }
    }

    /// Nil unless it is a forgetting.
    var forgotten: String? { if case .forget(let subject) = job { subject } else { nil } }

    /// Nil unless it forgets or readmits a subject.
    var verdictOnSubject: (subject: String, isForgotten: Bool)? {
        if case .readmit(let subject) = job { (subject, false) } else { forgotten.map { ($0, true) } }
    }

    /// Whether it takes single values out of events, so that only their payloads show its work.
    var blanks: Bool { forgotten != nil || !fields.isEmpty }

    /// Whether every event that it leaves is as it was.
    var changesNoEvent: Bool { !destroysContent && !isRepair }

    var isPrune: Bool { if case .prune = job { true } else { false } }
    var conversion: Conversion? { if case .convert(let conversion) = job { conversion } else { nil } }
    var isRepair: Bool { if case .repair = job { true } else { false } }

    /// The positions that it takes out of the log. Nil unless it is a retraction.
    var retracted: Range<Int>? { if case .retract(let last) = job { from..<last + 1 } else { nil } }

    /// For people.
    var name: String {
        switch job {
        case .erase: "erase"
        case .forget: "forget"
        case .readmit: "readmit"
        case .repair: "repair"
        case .prune: "prune"
        case .retract: "retraction"
        case .convert(let conversion): "\(conversion)"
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
            case .erase(.positions(let range)):
                body.append(3)
                body.append(u64: range.lowerBound)
                body.append(u64: range.upperBound)
            case .forget(let subject), .readmit(let subject): body.append(counted: subject)
            case .prune(let last), .retract(let last): body.append(u64: last)
            case .convert(let conversion): body.append(conversion.rawValue)
            case .repair: break
            }
            if kind == .erasePart { body.append(list: fields) }
            if takesCascades || time != nil { body.append(takesCascades ? 1 : 0) }
            if let time { body.append(littleEndian: time.microseconds) }
            if time != nil, sequence > 0 { body.append(u64: sequence) }
        }
    }

    var finishingFrame: Frame { Frame(.finished, first: through + 1) { $0.append(u64: epoch.finished.number) } }

    private var kind: FrameHeader.Kind {
        switch job {
        case .erase(.positions): .erasePart
        case .erase: fields.isEmpty ? .erase : .erasePart
        case .forget: .forget
        case .readmit: .readmit
        case .repair: .repair
        case .prune: .prune
        case .retract: .retract
        case .convert: .conversion
        }
    }
}

extension Alteration {
    /// One that touches no event.
    init(_ job: Job, after end: LogEnd) {
        self.init(from: end.position + 1, through: end.position, epoch: end.epoch.nextBeginning, job: job)
    }

    init?(_ frame: Frame) {
        guard frame.header.kind.isIntent else { return nil }
        let parsed = frame.parseBody { reader in
            let epoch = try reader.epoch()
            let from = try reader.u64()
            guard epoch.isUnfinished else { throw Malformed() }
            let job = try Job(frame.header, from: from, &reader)
            var alteration = Alteration(from: from, through: frame.header.first - 1, epoch: epoch, job: job)
            // An outline hides the fields, and is laid out as a plain erase.
            if frame.header.kind == .erasePart, frame.header.protection != .outline {
                alteration.fields = try reader.textList()
            }
            if !reader.rest.isEmpty { alteration.takesCascades = try reader.read() as UInt8 == 1 }
            if !reader.rest.isEmpty { alteration.time = try reader.timestamp() }
            if !reader.rest.isEmpty { alteration.sequence = try reader.u64() }
            return alteration
        }
        guard let parsed else { return nil }
        self = parsed
    }
}

extension Alteration.Job {
    fileprivate init(_ header: FrameHeader, from first: Int, _ reader: inout ByteReader) throws {
        switch header.kind {
        case .erase, .erasePart:
            switch try reader.read() as UInt8 {
            case 1: self = .erase(.stream(try reader.countedText()))
            case 2: self = .erase(.tag(try reader.countedText()))
            case 3:
                let (first, last) = (try reader.u64(), try reader.u64())
                guard first >= 1, first <= last else { throw Malformed() }
                self = .erase(.positions(first...last))
            default: throw Malformed()
            }
        case .forget, .readmit:
            let subject = try reader.countedText()
            guard !subject.isEmpty else { throw Malformed() }
            self = header.kind == .forget ? .forget(subject: subject) : .readmit(subject: subject)
        case .prune, .retract:
            let last = try reader.u64()
            guard first >= 1, first <= last + 1, last < header.first else { throw Malformed() }
            self = header.kind == .prune ? .prune(through: last) : .retract(through: last)
        case .conversion:
            guard let conversion = Alteration.Conversion(rawValue: try reader.read()) else { throw Malformed() }
            self = .convert(conversion)
        default:
            self = .repair
        }
    }
}
