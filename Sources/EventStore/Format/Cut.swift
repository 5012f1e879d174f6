/// The body of a frame that stands in for pruned positions.
struct Cut {
    static let none = Cut(point: .start, tombstoneFrames: 0)

    /// The last pruned position, and its commit.
    let point: HistoryPoint
    /// How many frames that hold tombstones, or name a file of them, were written with it. Fewer are there only if a
    /// repair has lost some.
    var tombstoneFrames: Int
    /// No pruned event has a later `time`. A cut need not say.
    var latestTime: Timestamp?
    /// Whether this prune or an earlier one was told to keep no tombstones.
    var hasForgottenNames = false

    func frame(for positions: Range<Int>) -> Frame {
        Frame(.pruned, first: positions.lowerBound, count: positions.count) { body in
            point.write(to: &body)
            body.append(u64: tombstoneFrames)
            guard let latestTime else { return }
            body.append(littleEndian: latestTime.microseconds)
            body.append(hasForgottenNames ? 1 : 0)
        }
    }
}

extension Cut {
    /// Nil if the frame is not intact.
    init?(_ frame: Frame) {
        let parsed = frame.parseBody { reader in
            var cut = Cut(point: try HistoryPoint(&reader), tombstoneFrames: try reader.u64())
            guard !reader.rest.isEmpty else { return cut }
            cut.latestTime = try reader.timestamp()
            cut.hasForgottenNames = try reader.read() as UInt8 == 1
            return cut
        }
        guard let cut = parsed,
            (frame.header.last...Limits.position).contains(cut.point.position),
            // Only a frame that can count no more positions leaves the rest to the next.
            cut.point.position == frame.header.last || frame.header.count == UInt32.max
        else { return nil }
        self = cut
    }
}
