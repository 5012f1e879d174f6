import EventStore

/// Reads batches on a thread of its own, while the caller's thread commits the ones before.
enum BatchPipeline {
    /// Passes each batch that `read` delivers to `commit`, in order, even if `read` fails later.
    ///
    /// If `commit` throws, so does this, at once: the reader may be waiting for input that never comes.
    static func run(
        read: @escaping @Sendable (@escaping EventImporter.Delivery) throws -> Void,
        commit: (InputBatch) throws -> Void
    ) throws {
        let channel = Channel<InputBatch>(capacity: 256, bytes: 4 << 20)
        channel.fill { try read { try send($0, through: channel) } }
        defer { channel.close() }
        var used: [InputBatch] = []
        while let batches = try channel.receive(returning: used) {
            for batch in batches { try commit(batch) }
            // A batch keeps its memory, so a large one is let go: in time every spare could have held one.
            used = batches.filter { $0.events.byteCount < 1 << 20 }
        }
    }

    private static func send(_ batch: InputBatch, through channel: Channel<InputBatch>) throws -> InputBatch {
        // Whichever thread is ahead does the compressing. The bus stages events anew, and would waste it.
        if batch.requests.isEmpty, channel.hasBacklog { batch.events.pack() }
        let spare = try channel.send(batch, bytes: batch.events.byteCount)
        spare?.removeAll()
        return spare ?? InputBatch()
    }
}
