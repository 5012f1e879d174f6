/// The body of a frame that stands in for pruned positions.
struct Cut {
    static let none = Cut(point: .start, tombstoneFrames: 0)

    /// The last pruned position, and its commit.
    let point: HistoryPoint
    /// How many frames of tombstones were written with it. Fewer are there only if a repair has lost some.
    let tombstoneFrames: Int

    func frame(for positions: Range<Int>) -> Frame {
        Frame(.pruned, first: positions.lowerBound, count: positions.count) { body in
            point.write(to: &body)
            body.append(u64: tombstoneFrames)
        }
    }
}

extension Cut {
    /// Nil if the frame is not intact.
    init?(_ frame: Frame) {
        guard let cut = frame.parseBody({ Cut(point: try HistoryPoint(&$0), tombstoneFrames: try $0.u64()) }),
            (frame.header.last...Limits.position).contains(cut.point.position),
            // Only a frame that can count no more positions leaves the rest to the next.
            cut.point.position == frame.header.last || frame.header.count == UInt32.max
        else { return nil }
        self = cut
    }
}
