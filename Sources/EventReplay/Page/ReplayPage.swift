import EventBus
import EventFormats
import EventStore
import EventStorePages

extension Session {
    /// Writes the time-travel page: one HTML file that loads nothing from outside.
    ///
    /// It shows the session as recorded, with the divergence, if there is one, marked. Of a session with more than
    /// 20,000 inputs, it shows that many: those around the divergence, or else the last. A crashed session is run in
    /// a child process first, and its trap is marked.
    public func writePage(to path: String, on servers: [any Server]) throws {
        let mayTrap = header.fatalPosition != nil && ChildProcess.isAvailable
        let outcome = try mayTrap ? check(on: servers) : replay(on: servers)
        try ReplayPage(self, title: name ?? "Session", servers: servers, plan: .init(), outcome: outcome).write(
            to: path)
    }
}

/// Fills the page's template with a session, in the records that `session.js` describes.
package struct ReplayPage {
    private let session: Session
    private let title: String
    private let servers: [any Server]
    private let plan: Replayer.Plan

    /// Of a replay by the same plan.
    private let outcome: Replay

    package init(_ session: Session, title: String, servers: [any Server], plan: Replayer.Plan, outcome: Replay) {
        self.session = session
        self.title = title
        self.servers = servers
        self.plan = plan
        self.outcome = outcome
    }

    /// Returns whether the session was too long to show whole.
    @discardableResult
    package func write(to path: String) throws -> Bool {
        var isCut = false
        let file = try FileSink(path: path)
        // The template is literal text at even places and the names of its holes at odd ones.
        let parts = String(cString: replay_page_html()).split { $0 == "{" || $0 == "}" }
        for (index, part) in parts.enumerated() {
            switch index.isMultiple(of: 2) ? nil : part {
            case "style": file.buffer.append(utf8: String(cString: replay_page_style()))
            case "script": file.buffer.append(utf8: String(cString: replay_page_script()))
            case "records": isCut = try writeRecords(with: RecordWriter(file))
            default: file.buffer.append(utf8: String(part))
            }
        }
        try file.finish()
        return isCut
    }

    /// Returns whether steps were left out.
    private func writeRecords(with records: RecordWriter) throws -> Bool {
        let missing = Set(session.header.servers(missingFrom: servers))
        let replayer = try Replayer(missing.isEmpty ? session : session.withoutServers, on: servers, plan: pagePlan)
        let window = PageWindow(around: outcome)
        while replayer.stepCount < window.steps.lowerBound, try replayer.nextTurn() != nil {}
        var followers = try replayer.servers.servers.map { server in
            try StateFollower(server) { try window.read(from: session) }
        }
        try records.write("H", heading(followers, missing: missing))

        var behind: [Int] = []
        var lastStep: Step?
        while replayer.stepCount < window.steps.upperBound, let turn = try replayer.nextTurn() {
            guard turn.treatment != .skipped else { continue }
            for index in behind { try records.write("G", .number(index)) }
            let step = turn.treatment == .rerun ? turn.played : turn.recorded
            try records.write(step)
            behind = try follow(step, isLast: false, on: replayer.servers, with: &followers, to: records)
            lastStep = step
        }
        if let lastStep, !behind.isEmpty {
            _ = try follow(lastStep, isLast: true, on: replayer.servers, with: &followers, to: records)
        }
        if let fault = outcome.fault, fault.isFatal { try records.write(Step(first: fault.input)) }
        let isCut = try window.steps.lowerBound > 0 || replayer.nextTurn() != nil
        try writeOutcome(isCut: isCut, with: records)
        return isCut
    }

    private var pagePlan: Replayer.Plan {
        var plan = plan
        // The page goes on past a divergence, and from there shows the states that the recording led to.
        plan.trustedFrom = min(plan.trustedFrom, outcome.divergence?.inputPosition ?? .max)
        // It stops at a fault, and gives the servers no input that they are not known to survive.
        let fatalPosition = outcome.survivedFatalInput || servers.isEmpty ? nil : session.header.fatalPosition
        let faultEnd = outcome.fault.map { $0.input.position - ($0.isFatal ? 1 : 0) }
        plan.through = [plan.through, faultEnd, fatalPosition.map { $0 - 1 }].compactMap(\.self).min()
        plan.skipped = plan.skipped.filter { $0 <= plan.through ?? .max }
        plan.invariants = []
        return plan
    }

    /// Writes what a step changed, and returns the servers whose states were too large to look at.
    private func follow(
        _ step: Step, isLast: Bool, on set: ServerSet, with followers: inout [StateFollower], to records: RecordWriter
    ) throws -> [Int] {
        var behind: [Int] = []
        for (index, server) in set.servers.enumerated() {
            let changes = try followers[index].changes(in: server, after: step, isLast: isLast)
            if changes == nil { behind.append(index) }
            for change in changes ?? [] {
                let value = JSON(elements: change.after.map { [$0] } ?? [])
                try records.write("P", JSON(elements: [.number(index)] + change.path + [value]))
            }
        }
        return behind
    }

    private func heading(_ followers: [StateFollower], missing: Set<String>) -> JSON {
        let present = zip(servers, followers).map { server, follower -> JSON in
            [
                "name": .string(type(of: server).name), "state": follower.start,
                "records": follower.isTabular ? true : false, "hiddenRows": .number(follower.hiddenRows),
                "folded": (type(of: server) as? any TabularServer.Type)?.startsFolded == true ? true : false,
            ]
        }
        let absent = session.header.servers.filter { missing.contains($0.name) }.map { server -> JSON in
            ["name": .string(server.name), "state": server.state, "missing": true]
        }
        return ["title": .string(title), "servers": JSON(elements: present + absent)]
    }

    private func writeOutcome(isCut: Bool, with records: RecordWriter) throws {
        if let divergence = outcome.divergence {
            let absent: JSON = divergence.recorded == nil ? "recorded" : divergence.replayed == nil ? "replayed" : .null
            let extras: [(key: String, value: JSON)] = [
                ("summary", JSON.string(divergence.summary)), ("absent", absent),
            ]
            try records.write("D", .object(divergence.members + extras))
        }
        if let fault = outcome.fault {
            try records.write("F", .object(fault.members + [("summary", .string(fault.summary))]))
        }
        let totals: JSON = [
            "compared": .number(outcome.compared), "unchecked": .number(outcome.unchecked),
            "verified": outcome.isVerified ? true : false, "cut": JSON(isCut),
        ]
        try records.write("Z", totals)
    }
}

/// Writes lines inside a script element, which nothing in users' text may end.
private final class RecordWriter {
    private let file: FileSink
    private var line = ByteBuffer()

    init(_ file: FileSink) { self.file = file }

    func write(_ letter: StaticString, _ json: JSON) throws {
        line.append(literal: letter)
        line.append(json)
        try endLine()
    }

    func write(_ step: Step) throws {
        line.append(literal: "E")
        EventLine.write(step.first, to: &line)
        try endLine()
        for response in step.responses {
            line.append(utf8: "C[\(response.lineage.cause),")
            EventLine.write(response, to: &line)
            line.append(literal: "]")
            try endLine()
        }
    }

    /// In JSON a `<` can stand only inside a string, where its escape means the same.
    private func endLine() throws {
        var rest = line.bytes[...]
        while let index = rest.firstIndex(of: UInt8(ascii: "<")) {
            file.buffer.append(Bytes(rebasing: rest[..<index]))
            file.buffer.append(literal: #"\u003c"#)
            rest = rest[(index + 1)...]
        }
        file.buffer.append(Bytes(rebasing: rest))
        file.buffer.append(literal: "\n")
        line.truncate()
        try file.flushIfFull()
    }
}
