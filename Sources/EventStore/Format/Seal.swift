/// Ends a segment, and proves that a next one was made.
struct Seal {
    static func frameSize(isEncrypted: Bool) -> Int {
        FrameHeader.size + 24 + (isEncrypted ? FrameKey.leastOverhead : 0)
    }

    /// The next segment's first position.
    let next: Int
    let nextID: UInt64
    /// The segment's event frames and their unpacked size, which tell whether a repack would pay.
    let blocks: Int
    let rawBytes: Int

    var frame: Frame {
        Frame(.seal, first: next) { body in
            body.append(littleEndian: nextID)
            body.append(u64: blocks)
            body.append(u64: rawBytes)
        }
    }
}

extension Seal {
    init?(_ frame: Frame) {
        guard frame.header.kind == .seal,
            frame.header.frameSize == Self.frameSize(isEncrypted: frame.header.protection != .none),
            let seal = frame.parseBody({
                Seal(next: frame.header.first, nextID: try $0.read(), blocks: try $0.u64(), rawBytes: try $0.u64())
            })
        else { return nil }
        self = seal
    }
}
