import EventAnalytics
import EventStore
import Foundation

/// The median, the 99th percentile and the longest time of single commits and of streams' reads, on a store of clicks, while
/// the handle does other work.
func measureLatency(path: String, streamsFile: String) async throws -> [String: Double] {
    let streams = try String(contentsOfFile: streamsFile, encoding: .utf8).split(separator: "\n").map(String.init)
    let log = try await EventLog.open(at: path)
    let end = try await log.position
    var figures: [String: Double] = [:]

    /// One task commits and reads in turn until `work` has ended. It stops for nothing, so it meets every wait.
    func measure(_ name: String, during work: @escaping @Sendable () async throws -> Void) async throws {
        let probe = Task {
            var times: [String: [Double]] = [:]
            for number in 0... {
                let stream = streams[number % streams.count]
                guard !Task.isCancelled else { break }
                do {
                    let commit = try await seconds { try await log.append(ping, to: "probe") }
                    let read = try await seconds { _ = try await log.withView { try $0.events(.stream(stream)) } }
                    times["commit", default: []].append(commit)
                    times["read", default: []].append(read)
                } catch is CancellationError {}
            }
            return times
        }
        try await work()
        probe.cancel()
        for (call, times) in try await probe.value.mapValues({ $0.sorted() }) {
            figures["\(name) \(call) median"] = times[times.count / 2]
            figures["\(name) \(call) 99"] = times[times.count * 99 / 100]
            figures["\(name) \(call) longest"] = times.last
        }
    }

    // The probe's own reads have the copies made.
    try await measure("copying") {
        let size = try await log.byteCount
        while try await log.byteCount < size + size / 2 { try await Task.sleep(for: .milliseconds(50)) }
        await log.finishBackgroundWork()
    }
    try await measure("nothing") { try await Task.sleep(for: .seconds(2)) }
    try await measure("columns") {
        for field in ["data.page", "data.referrer", "data.millis", "stream"] {
            _ = try await log.withView { try Analysis(of: $0).groups(Grouping(by: [field], top: 1)) }
        }
    }
    try await measure("repacking") {
        for _ in 0..<10 {
            try await Task.sleep(for: .milliseconds(200))
            try await log.compact()
        }
    }
    try await measure("pruning") {
        for step in 1...10 {
            try await Task.sleep(for: .milliseconds(200))
            try await log.prune(.through(end * step / 50))
        }
    }
    return figures
}
