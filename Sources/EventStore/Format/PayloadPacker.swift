/// Cuts a block's payload into slices and compresses them. `Slices` reads the result.
struct PayloadPacker: ~Copyable {
    /// Shorter slices are quicker to read one stream from, and compress worse.
    private static var sliceBytes: Int { 2600 }
    private static var sliceEvents: Int { 8 }
    private static var leadBytes: Int { 1024 }

    /// The caller puts the block's names here. Data tends to repeat its stream and tags, so they make a good dictionary.
    var text = ByteBuffer()
    private let compressor: Compressor
    private var numbers = [Int]()
    private var storedCounts = [Int]()
    private var rawCounts = [Int]()
    private var checksums = [Int]()

    init(effort: Compressor.Effort) { compressor = .ofThread(effort) }

    /// Appends the stored payload. `streams` and `types` number each event's in order of first sight.
    mutating func pack(_ payloads: [Bytes], streams: [Int], types: [Int], into output: inout ByteBuffer)
        -> FrameHeader.Part
    {
        let namesCount = text.count
        let origin = output.count
        chooseSlices(for: payloads, streams: streams, types: types)
        let slices = gather(payloads)
        storedCounts = [compressor.pack(slices[0], dictionary: text[0..<namesCount], into: &output)]
        storedCounts += compressor.pack(
            each: slices[1...], dictionary: text[0..<namesCount + slices[0].count], into: &output)
        let stored = output[origin..<output.count]
        var start = 0
        checksums = storedCounts.map { count in
            defer { start += count }
            return slices.count == 1 ? 0 : Int(XXHash.checksum(stored.part(from: start, count: count)))
        }
        return FrameHeader.Part(stored: stored, rawCount: text.count - namesCount)
    }

    /// Appends the envelope's fields about the payload that was packed last.
    func writeSlices(to output: inout ByteBuffer) {
        output.append(varint: UInt64(rawCounts.count))
        guard rawCounts.count > 1 else { return }
        for column in [numbers, storedCounts, rawCounts, checksums] { Column.write(column, to: &output) }
    }

    /// A stream keeps to one slice, but for what goes to the lead: the first events, and the first of each type.
    /// Those show the other slices what the data looks like, which wins back most of what cutting costs in size.
    private mutating func chooseSlices(for payloads: [Bytes], streams: [Int], types: [Int]) {
        let total = payloads.reduce(0) { $0 + $1.count }
        let others = min(
            Slices.Choice.bitWidth - 1, (streams.max() ?? 0) + 1, payloads.count / Self.sliceEvents,
            total / Self.sliceBytes)
        numbers = Array(repeating: 0, count: payloads.count)
        guard others > 1 else {
            rawCounts = [total]
            return
        }
        rawCounts = Array(repeating: 0, count: 1 + others)
        var typesSeen = 0
        for row in payloads.indices {
            if rawCounts[0] >= Self.leadBytes && types[row] < typesSeen { numbers[row] = 1 + streams[row] % others }
            typesSeen = max(typesSeen, types[row] + 1)
            rawCounts[numbers[row]] += payloads[row].count
        }
    }

    /// Appends the payloads to `text`, slice after slice, and returns each slice.
    private mutating func gather(_ payloads: [Bytes]) -> [Bytes] {
        let origin = text.count
        let numbers = numbers
        let rawCounts = rawCounts
        var ends = Offsets(count: rawCounts.count) { rawCounts[$0] }
        text.append(atMost: ends.end) { room in
            for (payload, number) in zip(payloads, numbers) {
                let start = ends.claim(payload.count, at: number)
                UnsafeMutableRawBufferPointer(rebasing: room[start...]).copyMemory(from: payload)
            }
            return room.count
        }
        return rawCounts.indices.map { text[origin + ends[$0] - rawCounts[$0]..<origin + ends[$0]] }
    }
}
