/// Events that have been given their place in a log, and only need writing.
struct Placement {
    let batch: EventBatch
    let first: Int
    let versions: [Int]
    var commits: [Commit]
    /// The time of the events that have none, which only a new commit has. By default, when it is recorded.
    var now: Timestamp?
    /// Only a repack, which works in pieces, starts or stops within a commit.
    var continuesCommit = false
    var leavesCommitOpen = false
    /// What the log must remember before it holds these events, if that is more than it does.
    var names: NameCatalog?
    /// On a replica, one for each commit.
    var tickets: [Ticket] = []

    func frames(effort: Compressor.Effort, allowing layout: BlockLayout = .compact) -> [Frame] {
        var nextCommit = 0
        var alreadyPlaced = 0
        var frames: [Frame] = []
        for block in batch.blocks(effort: effort, allowing: layout) {
            var header = FrameHeader(kind: .events, first: first + block.rows.lowerBound, count: block.rows.count)
            header.layout = block.layout
            header.continuesCommit = frames.isEmpty ? continuesCommit : alreadyPlaced > 0
            var table: [Commit] = []
            var unplaced = block.rows.count
            while unplaced > 0 {
                var piece = commits[nextCommit]
                piece.count = min(unplaced, piece.count - alreadyPlaced)
                table.append(piece)
                unplaced -= piece.count
                alreadyPlaced += piece.count
                if alreadyPlaced == commits[nextCommit].count {
                    nextCommit += 1
                    alreadyPlaced = 0
                }
            }
            header.leavesCommitOpen = nextCommit == commits.count ? leavesCommitOpen : alreadyPlaced > 0
            frames.append(frame(header, block, commits: table, effort: effort))
        }
        return frames
    }

    private func frame(
        _ started: FrameHeader, _ block: PackedBlock, commits: [Commit], effort: Compressor.Effort
    ) -> Frame {
        let packed = block.bytes.buffer.bytes
        let payloadEnd = block.payload.storedCount
        var raw = ByteBuffer(capacity: packed.count - payloadEnd + 16 * block.rows.count + 128)
        raw.append(packed.part(from: payloadEnd, count: block.namesStart - payloadEnd))
        let now = now ?? commits[0].recorded
        Column.write(batch.rows[block.rows], areTimes: true, to: &raw) { Int(($0.time ?? now).microseconds) }
        Column.write(versions[block.rows], to: &raw) { $0 }
        raw.append(varint: UInt64(commits.count))
        Column.write(commits, to: &raw) { $0.count }
        Column.write(commits, areTimes: true, to: &raw) { Int($0.recorded.microseconds) }
        Column.write(commits, to: &raw) { $0.seed }
        Column.write(commits, to: &raw) { $0.sequence }
        raw.append(packed.part(from: block.namesStart))

        let stored = SharedBytes(capacity: raw.count + raw.count / 128 + 16)
        var header = started
        Compressor.ofThread(effort).pack(raw.bytes, into: &stored.buffer)
        header.envelope = FrameHeader.Part(stored: stored.buffer.bytes, rawCount: raw.count)
        header.payload = block.payload
        return Frame(
            header: header, envelope: stored.buffer.bytes,
            payload: packed.part(from: 0, count: payloadEnd), owners: (stored, block.bytes),
            blockOutline: BlockOutline(first: commits[0], last: commits[commits.count - 1]))
    }
}
