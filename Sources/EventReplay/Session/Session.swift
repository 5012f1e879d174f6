import EventBus
import EventFormats
import EventStore

/// A stretch of a bus's life that replays anywhere: the servers' starting states, then inputs with their cascades.
///
/// ```swift
/// let replay = try Session(contentsOf: "bug.jsonl.lz4").replay(on: [Teller()])
/// #expect(replay.divergence == nil)
/// ```
///
/// A session holds no events in memory. Each use reads its file or log again, so leave the file in place meanwhile.
/// Its methods block, and it can be shared between threads.
public struct Session: Sendable {
    package var header: SessionHeader

    /// Starts a new pass over the steps.
    let open: @Sendable () throws -> any StepSource

    init(header: SessionHeader, open: @escaping @Sendable () throws -> any StepSource) {
        self.header = header
        self.open = open
    }

    init(header: SessionHeader, steps: [Step]) {
        var header = header
        header.events = steps.reduce(0) { $0 + 1 + $1.responses.count }
        self.init(header: header) { StepList(steps) }
    }

    /// The name that it was recorded under, if any.
    public var name: String? { header.name }

    /// The events that no server sent, in order.
    public func inputs() throws -> [RecordedEvent] { try steps().map(\.first) }

    /// Writes a session file, whole or not at all. A name ending in `.lz4` gives a standard LZ4 frame.
    public func write(to path: String) throws {
        var header = header
        // A file without a header may hold bare requests, which only servers can turn into recorded events.
        guard !header.isBare else {
            throw EventStoreError(.invalidInput, "Bare requests are not a recording yet. Call rerecorded(on:) first.")
        }
        if header.events == nil { header.events = try countEvents() }
        let file = try FileSink(path: path)
        header.write(to: &file.buffer)
        let steps = try open()
        while let step = try steps.next() {
            step.write(to: &file.buffer)
            try file.flushIfFull()
        }
        try file.finish()
    }

    /// The events alone, for a program that can show them but lacks their servers.
    package var withoutServers: Session {
        var session = self
        session.header.servers = []
        return session
    }

    func steps() throws -> [Step] {
        let source = try open()
        var steps: [Step] = []
        var bytes = 0
        while let step = try source.next() {
            steps.append(step)
            bytes += step.footprint
            guard bytes <= Step.memoryLimit else {
                throw EventStoreError(
                    .invalidInput,
                    "The session is over the limit of 1 GiB in memory, which is about a million events. Export a part of it."
                )
            }
        }
        return steps
    }

    private func countEvents() throws -> Int {
        let source = try open()
        var count = 0
        while let step = try source.next() { count += 1 + step.responses.count }
        return count
    }
}

extension Step {
    /// Appends its lines of a session file.
    func write(to text: inout ByteBuffer) {
        for event in events {
            EventLine.write(event, to: &text)
            text.append(literal: "\n")
        }
    }
}
