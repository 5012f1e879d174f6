import EventFormats
import EventStore
import EventStoreCommandLine

extension Command {
    static let info = Command(
        name: "info",
        summary: "Show what the store holds, its size, what depends on it, and pending work",
        examples: [
            Example("How is the store doing?", "todolog info"),
            Example("The number of events, for a script", "todolog info --json | jq .events"),
        ]
    ) { call in
        let report = try call.withLog(for: .reading, needsKey: false, "Counting") { log, _ in
            let isEncrypted = log.store.isEncrypted
            if let sizes = try await Executor.run({ try log.store.sizesIfLocked() }) {
                return InfoReport(summary: sizes, dependants: [], isEncrypted: true, isLocked: true)
            }
            let summary = try await log.summary()
            do {
                return InfoReport(summary: summary, dependants: try await log.dependants(), isEncrypted: isEncrypted)
            } catch let error as EventStoreError where error.kind == .io || error.kind == .unavailable {
                Console.warn("the list of dependants cannot be read, so every prune is refused. \(error)")
                return InfoReport(summary: summary, dependants: [], isEncrypted: isEncrypted)
            }
        }
        if call.wantsJSON { try call.output.line(json: report.json) } else { try report.print(to: call.output) }
        if !call.wantsJSON, !report.isLocked, case let store = try call.store(for: .reading), try store.isReplica {
            let waiting = try store.outboxStatus().pending.counting("event")
            let address = try store.rememberedAddress.map { " of \($0.escapingControls)" } ?? ""
            try call.output.line(
                "\nThis is a replica\(address). Its outbox has \(waiting), which are not counted above.")
        }
        return .done
    }
}

private struct InfoReport {
    /// A table for people shows the oldest and the newest segments, up to this many in all.
    private static var segmentRows: Int { 20 }

    let summary: LogSummary
    let dependants: [Dependant]
    let isEncrypted: Bool
    /// Without the key, the counts and the dependants are unknown.
    var isLocked = false

    private var segmentBytes: Int { summary.segments.reduce(0) { $0 + $1.bytes } }

    var json: JSON {
        let segments = summary.segments.map { segment -> JSON in
            [
                "file": JSON(segment.name), "from": JSON(segment.positions.lowerBound),
                "through": JSON(segment.positions.upperBound - 1),
                "bytes": JSON(segment.bytes),
            ]
        }
        let caches = summary.caches.map { cache -> JSON in ["name": JSON(cache.name), "bytes": JSON(cache.bytes)] }
        let removals = summary.removals.map { removal -> JSON in
            ["kind": JSON(removal.kind), "recorded": JSON(removal.recorded.description)]
        }
        let pending: JSON = [
            "unfinished": JSON(summary.unfinished),
            "segmentsToRepack": JSON(summary.segmentsToRepack),
        ]
        var all: JSON = [
            "encrypted": isEncrypted ? true : false,
            "events": JSON(summary.events), "streams": JSON(summary.streams), "segments": JSON(elements: segments),
            "bytes": JSON(summary.bytes), "format": JSON(summary.format), "position": JSON(summary.position),
            "first": JSON(summary.first), "segmentBytes": JSON(segmentBytes), "caches": JSON(elements: caches),
            "consumers": JSON(elements: dependants.readers.map(\.json)), "pending": pending,
            "dependants": JSON(elements: dependants.map(\.json)), "removals": JSON(elements: removals),
        ]
        for unknown in ["events", "streams", "consumers", "dependants"] where isLocked { all[unknown] = .null }
        return all
    }

    func print(to output: Output) throws {
        let counts =
            isLocked ? "No key given" : "\(summary.events.counting("event")) in \(summary.streams.counting("stream"))"
        try output.line(
            "\(output.style.bold(counts)), \(summary.bytes.asByteSize) on disk, format \(summary.format)\(isEncrypted ? ", encrypted" : "")"
        )
        for (label, text) in [
            ("Positions", positions), ("Room", room), ("Removals", removals), ("Kept", kept), ("Pending", pending),
        ] where !text.isEmpty {
            try output.line(output.style.dim(label) + String(repeating: " ", count: 11 - label.count) + text)
        }
        if !dependants.readers.isEmpty {
            try output.line()
            try output.table(Table(consumers: dependants.readers))
        }
        try output.line()
        try output.table(segmentTable)
    }

    private var positions: String {
        let first = summary.first
        let last = summary.position
        let range = first > last ? "none" : "\(first.grouped) to \(last.grouped)"
        return range + (first > 1 ? "; those through \((first - 1).grouped) were pruned" : "")
    }

    private var room: String {
        let parts = [("segments", segmentBytes)] + summary.caches.map { ($0.name, $0.bytes) }
        let other = max(parts.reduce(summary.bytes) { $0 - $1.1 }, 0)
        return (parts + [("other", other)]).map { "\($0) \($1.asByteSize)" }.joined(separator: ", ")
    }

    private var removals: String {
        guard let last = summary.removals.last else { return "" }
        let counts = Dictionary(grouping: summary.removals, by: \.kind).sorted { $0.key < $1.key }
        return counts.map { $1.count.counting($0) }.joined(separator: ", ")
            + "; the last at \(last.recorded.wholeSeconds)"
    }

    /// The dependants whose states a prune must keep.
    private var kept: String {
        dependants.filter { $0.kind != .consumer && $0.kind != .readModel }.map { dependant in
            let name = dependant.name.escapingControls
            return dependant.kind == .damaged
                ? "the damaged file \(name), which refuses prunes" : "the \(dependant.kind) \(name)"
        }.joined(separator: ", ")
    }

    private var pending: String {
        var jobs = summary.unfinished.map { ["an unfinished \($0), which the next write finishes"] } ?? []
        if summary.segmentsToRepack > 0 {
            jobs.append("\(summary.segmentsToRepack.counting("segment")) for `todolog compact` to repack")
        }
        return jobs.isEmpty ? "nothing" : jobs.joined(separator: "; ")
    }

    private var segmentTable: Table {
        var table = Table(["Segment", .number("From"), .number("Through"), .number("Size")])
        func add(_ name: String, _ segments: ArraySlice<LogSummary.SegmentFile>) {
            guard let from = segments.first?.positions.lowerBound, let end = segments.last?.positions.upperBound else {
                return
            }
            let through = end - 1
            let bytes = segments.reduce(0) { $0 + $1.bytes }
            table.add([name, from.grouped, through < from ? "empty" : through.grouped, bytes.asByteSize])
        }
        let all = summary.segments
        let edge = Self.segmentRows / 2
        let folded = all.count > Self.segmentRows + 1 ? edge..<all.count - edge : 0..<0
        for index in all.indices {
            if !folded.contains(index) {
                add(all[index].name, all[index...index])
            } else if index == folded.lowerBound {
                add("(\(folded.count.grouped) more)", all[folded])
            }
        }
        return table
    }
}
