import EventStoreJSON

/// How a block's payload is cut into slices that unpack separately, so that reading one stream skips most of it.
///
/// Slice 0 is the *lead*. It has the names as its dictionary, and every other slice has the names and the lead.
struct Slices {
    /// Some slices, as one bit each.
    typealias Choice = UInt16

    private var count = 1
    /// Each event's slice, and then three things about each slice. A payload in one piece needs none of them.
    private var (numbers, storedCounts, rawCounts, checksums) = (Column(), Column(), Column(), Column())

    init() {}

    init(_ reader: inout ByteReader, events: Int) throws(Malformed) {
        count = try reader.count(atMost: Choice.bitWidth)
        guard count > 0 else { throw Malformed() }
        guard count > 1 else { return }
        numbers = try Column(&reader, count: events, within: 0..<count)
        storedCounts = try Column(&reader, count: count, within: 0..<1 << 32)
        rawCounts = try Column(&reader, count: count, within: 0..<1 << 32)
        checksums = try Column(&reader, count: count, within: 0..<1 << 32)
    }

    /// What has to be unpacked for some of a block's events.
    func order(for picks: Picks, of eventCount: Int) -> Order {
        guard picks.count < eventCount else {
            return Order(slices: .max >> (Choice.bitWidth - count), rows: eventCount, of: eventCount)
        }
        var slices: Choice = count == 1 ? 1 : 0
        if count > 1 { picks.forEachRow { slices |= 1 &<< numbers[$0] } }
        return Order(slices: slices, rows: picks.furthest + 1, of: eventCount)
    }

    /// What to unpack.
    struct Order {
        let slices: Choice
        /// No event after this many is wanted.
        let rows: Int
        private let isCutShort: Bool

        fileprivate init(slices: Choice, rows: Int, of eventCount: Int) {
            (self.slices, self.rows, isCutShort) = (slices, rows, rows < eventCount)
        }

        fileprivate func allows(_ used: Int, of size: Int) -> Bool { used == size || used < size && isCutShort }
    }

    // MARK: From a whole frame

    /// Checks and unpacks what is ordered, and returns where each of those events starts. `size` gives an event's bytes.
    ///
    /// `target` has room for all slices end to end, and the names lie just before it.
    @inline(__always) func unpack(
        _ order: Order, of frame: Frame, into target: UnsafeMutableRawBufferPointer, namesCount: Int, size: (Int) -> Int
    ) throws(Malformed) -> Offsets {
        if count == 1 {
            let starts = Offsets(count: order.rows, length: size)
            guard frame.header.payload.matches(frame.payload), order.allows(starts.end, of: target.count) else {
                throw Malformed()
            }
            try Codec.unpack(frame.payload, into: target, wanted: starts.end, dictionaryCount: namesCount)
            return starts
        }
        var ends = Offsets(count: count) { rawCounts[$0] }
        guard ends.end == target.count else { throw Malformed() }
        let starts = place(order, advancing: &ends, size: size)
        try fill(target, with: order, upTo: ends, from: frame.payload, namesCount: namesCount)
        return starts
    }

    /// Each of `ends` starts at its slice's start, and moves on past every event that is placed there.
    @inline(__always) private func place(_ order: Order, advancing ends: inout Offsets, size: (Int) -> Int) -> Offsets {
        let numbers = numbers
        // For a few slices, searching for their events is quicker than going through all.
        guard order.slices.nonzeroBitCount <= 3 else {
            return Offsets(listing: order.rows) { ends.claim(size($0), at: numbers[$0]) }
        }
        var starts = Offsets(zeros: order.rows)
        for number in 0..<count where order.slices.has(number) {
            numbers.forEachIndex(of: number, among: 0..<order.rows) { starts[$0] = ends.claim(size($0), at: number) }
        }
        return starts
    }

    private func fill(
        _ target: UnsafeMutableRawBufferPointer, with order: Order, upTo ends: borrowing Offsets, from stored: Bytes,
        namesCount: Int
    ) throws(Malformed) {
        let storedStarts = Offsets(count: count) { storedCounts[$0] }
        guard storedStarts.end == stored.count else { throw Malformed() }
        func unpackSlice(_ number: Int, at start: Int, wanted: Int) throws(Malformed) {
            try Codec.unpack(
                checked(stored.part(from: storedStarts[number], count: storedCounts[number]), as: number),
                into: .init(rebasing: target[start..<start + rawCounts[number]]), wanted: wanted,
                dictionaryCount: namesCount + start)
        }

        let leadCount = rawCounts[0]
        try unpackSlice(0, at: 0, wanted: leadCount)
        // LZ4 is quickest with its dictionary just before its output. So each slice is unpacked right after the lead
        // and then moved to its place, the last one first.
        var start = target.count
        for number in (0..<count).reversed() {
            start -= rawCounts[number]
            guard order.slices.has(number) else { continue }
            let used = ends[number] - start
            guard order.allows(used, of: rawCounts[number]) else { throw Malformed() }
            guard number > 0 else { break }
            try unpackSlice(number, at: leadCount, wanted: used)
            UnsafeMutableRawBufferPointer(rebasing: target[start...])
                .copyMemory(from: Bytes(target).part(from: leadCount, count: used))
        }
    }

    private func checked(_ slice: Bytes, as number: Int) throws(Malformed) -> Bytes {
        guard XXHash.checksum(slice) == checksums[number] else { throw Malformed() }
        return slice
    }

    // MARK: With the lead kept in memory

    /// The lead's unpacked size. Nil if the payload is in one piece, or if the slices do not add up to it.
    func leadCount(within payload: FrameHeader.Part) -> Int? {
        guard count > 1, (0..<count).reduce(0, { $0 + rawCounts[$1] }) == payload.rawCount,
            (0..<count).reduce(0, { $0 + storedCounts[$1] }) == payload.storedCount
        else { return nil }
        return rawCounts[0]
    }

    /// Checks and unpacks the lead, after the names that `output` holds.
    func appendLead(of frame: Frame, to output: inout ByteBuffer) throws(Malformed) {
        guard storedCounts[0] <= frame.payload.count else { throw Malformed() }
        let (lead, namesCount) = (try checked(frame.payload.part(from: 0, count: storedCounts[0]), as: 0), output.count)
        try output.append(atMost: rawCounts[0]) { room throws(Malformed) in
            try Codec.unpack(lead, into: room, dictionaryCount: namesCount)
            return room.count
        }
    }

    /// Reads, checks and unpacks only the ordered slices, end to end, and returns where each of their events starts.
    @inline(__always) func unpack(
        _ order: Order, into output: inout ByteBuffer, dictionary: Bytes,
        read: (UnsafeMutableRawBufferPointer, Int) throws -> Void, size: (Int) -> Int
    ) throws -> Offsets {
        var ends = Offsets(count: count) { order.slices.has($0) ? rawCounts[$0] : 0 }
        let (rawCount, wanted) = (ends.end, storedRange(covering: order.slices & ~1))
        let starts = place(order, advancing: &ends, size: size)
        output.truncate()
        try output.append(atMost: rawCount + wanted.count) { room in
            let stored = UnsafeMutableRawBufferPointer(rebasing: room[rawCount...])
            try read(stored, wanted.lowerBound)
            var (start, storedEnd) = (0, -wanted.lowerBound)
            for number in 0..<count {
                storedEnd += storedCounts[number]
                guard order.slices.has(number) else { continue }
                let slot = UnsafeMutableRawBufferPointer(rebasing: room[start..<start + rawCounts[number]])
                let used = ends[number] - start
                guard order.allows(used, of: slot.count) else { throw Malformed() }
                if number == 0 {
                    slot.copyMemory(from: dictionary.part(from: dictionary.count - slot.count, count: used))
                } else {
                    let slice = Bytes(stored).part(from: storedEnd - storedCounts[number], count: storedCounts[number])
                    try Codec.unpack(checked(slice, as: number), into: slot, wanted: used, dictionary: dictionary)
                }
                start += slot.count
            }
            return rawCount
        }
        return starts
    }

    private func storedRange(covering chosen: Choice) -> Range<Int> {
        var (first, last, offset) = (Int?.none, 0, 0)
        for number in 0..<count {
            if chosen.has(number) { (first, last) = (first ?? offset, offset + storedCounts[number]) }
            offset += storedCounts[number]
        }
        return (first ?? 0)..<last
    }
}

extension Slices.Choice {
    fileprivate func has(_ slice: Int) -> Bool { self & 1 &<< slice != 0 }
}
