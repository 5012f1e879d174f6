/// How a block's payload is cut into slices that unpack separately, so that reading one stream skips most of it.
///
/// Slice 0 is the *lead*. It has the names as its dictionary, and every other slice has the names and the lead.
struct Slices {
    /// Some slices, as one bit each.
    typealias Choice = UInt16

    private var count = 1
    /// Each event's slice, and then three things about each slice. A payload in one piece needs none of them.
    private var numbers = Column()
    private var storedCounts = Column()
    private var rawCounts = Column()
    private var checksums = Column()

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
            self.slices = slices
            self.rows = rows
            isCutShort = rows < eventCount
        }

        /// One past the last slice that is wanted.
        fileprivate var endOfSlices: Int { Choice.bitWidth - slices.leadingZeroBitCount }

        fileprivate func allows(_ used: Int, of size: Int) -> Bool { used == size || used < size && isCutShort }
    }

    // MARK: Much of a block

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
        // Each of `ends` starts at its slice's start, and moves on past every event that is placed there.
        let starts = Offsets(listing: order.rows) { [numbers] in ends.claim(size($0), at: numbers[$0]) }
        try fill(target, with: order, upTo: ends, from: frame.payload, namesCount: namesCount)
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

    // MARK: A few events

    /// The lead's unpacked size.
    var leadCount: Int { rawCounts[0] }

    /// False if the payload is in one piece, or if the slices do not add up to it. What follows needs this to hold.
    func areSeveral(addingUpTo payload: FrameHeader.Part) -> Bool {
        count > 1 && (0..<count).reduce(0, { $0 &+ rawCounts[$1] }) == payload.rawCount
            && (0..<count).reduce(0, { $0 &+ storedCounts[$1] }) == payload.storedCount
    }

    /// Checks and unpacks the lead, after the names that `room` starts with.
    func unpackLead(from stored: Bytes, into room: UnsafeMutableRawBufferPointer, after namesCount: Int)
        throws(Malformed)
    {
        try Codec.unpack(
            checked(stored.checkedPart(0..<storedCounts[0]), as: 0),
            into: room.part(from: namesCount, count: leadCount), dictionaryCount: namesCount)
    }

    /// The unpacked size of the ordered slices, and the part of the stored payload that holds them, but for the lead.
    func extent(of order: Order) -> (rawCount: Int, stored: Range<Int>) {
        var rawCount = 0
        var first = Int?.none
        var last = 0
        var offset = 0
        for number in 0..<order.endOfSlices {
            if order.slices.has(number) { rawCount &+= rawCounts[number] }
            if order.slices.has(number), number > 0 {
                first = first ?? offset
                last = offset &+ storedCounts[number]
            }
            offset &+= storedCounts[number]
        }
        return (rawCount, (first ?? 0)..<last)
    }

    /// Checks and unpacks the ordered slices, one after another, and copies the picked events to `target`. Returns where
    /// each of those starts there.
    ///
    /// `room` starts with the names and the lead, which take `dictionaryCount` bytes, and has room for any ordered slice.
    /// `stored` is the part of the payload that `extent(of:)` names.
    @inline(__always) func unpack(
        _ order: Order, picks: Picks, from stored: (bytes: Bytes, origin: Int),
        through room: UnsafeMutableRawBufferPointer,
        dictionaryCount: Int, into target: UnsafeMutableRawBufferPointer, size: (Int) -> Int
    ) throws(Malformed) -> Offsets {
        var starts = Offsets(zeros: order.rows)
        var copied = 0
        var storedStart = -stored.origin
        for number in 0..<order.endOfSlices {
            defer { storedStart &+= storedCounts[number] }
            guard order.slices.has(number) else { continue }
            var used = 0
            numbers.forEachIndex(of: number, among: 0..<order.rows) { row in
                starts[row] = used
                used = used &+ size(row)
            }
            let text = room.part(from: dictionaryCount - (number == 0 ? leadCount : 0), count: rawCounts[number])
            guard order.allows(used, of: text.count) else { throw Malformed() }
            if number > 0 {
                let slice = stored.bytes.part(from: storedStart, count: storedCounts[number])
                try Codec.unpack(checked(slice, as: number), into: text, wanted: used, dictionaryCount: dictionaryCount)
            }
            picks.forEachRow { row in
                guard numbers[row] == number else { return }
                target.part(from: copied, count: size(row))
                    .copyMemory(from: Bytes(text).part(from: starts[row], count: size(row)))
                starts[row] = copied
                copied = copied + size(row)
            }
        }
        return starts
    }
}

extension Slices.Choice {
    fileprivate func has(_ slice: Int) -> Bool { self & 1 &<< slice != 0 }
}
