/// The part of a block that does not depend on the log, and so can be made before the lock is taken.
struct PackedBlock {
    let rows: Range<Int>
    let layout: BlockLayout
    /// The stored payload, then the envelope's fields up to the times, then its names and ids.
    let bytes: SharedBytes
    let namesStart: Int
    let payload: FrameHeader.Part
}

/// Cuts a batch into blocks, and turns each into columns and a compressed payload.
struct BlockPacker: ~Copyable {
    /// Larger blocks compress better. Smaller ones cost less when damaged.
    static var targetBytes: Int { 60 << 10 }
    static var targetEvents: Int { 1024 }

    /// Making a packer costs more than packing a few events, so each thread keeps one for small batches.
    private final class Spare {
        var packer = BlockPacker(effort: .fast)
    }

    private static let spares = ThreadLocal { Spare() }

    private var payloads: PayloadPacker
    private var streams = NameTable()
    private var labels = NameTable()
    private var tags = NameTable()
    private var values: [Int] = []
    private var tagNumbers: [Int] = []
    /// These three serve a compact block.
    private var packedNames = NamePacker()
    private var uuids = ByteBuffer()
    private var idForms: [Int] = []

    private init(effort: Compressor.Effort) { payloads = PayloadPacker(effort: effort) }

    static func pack(_ batch: EventBatch, effort: Compressor.Effort, allowing layout: BlockLayout) -> [PackedBlock] {
        if effort == .fast, batch.byteCount <= 16 << 10 { return spares.value.packer.pack(batch, allowing: layout) }
        var packer = BlockPacker(effort: effort)
        return packer.pack(batch, allowing: layout)
    }

    private mutating func pack(_ batch: EventBatch, allowing layout: BlockLayout) -> [PackedBlock] {
        // Blocks of one size compress better than several full ones and a small rest.
        let blockCount = (Self.unpackedSize(of: batch, in: layout) + Self.targetBytes - 1) / Self.targetBytes
        let share = batch.byteCount / max(1, blockCount) + 1
        var blocks: [PackedBlock] = []
        var start = 0
        while start < batch.count {
            let end = Self.endOfBlock(in: batch.rows, from: start, bytes: share)
            blocks.append(pack(start..<end, of: batch, allowing: layout))
            start = end
        }
        return blocks
    }

    /// About what readers will have to unpack. An id as long as a UUID most likely is one.
    private static func unpackedSize(of batch: EventBatch, in layout: BlockLayout) -> Int {
        guard layout == .compact, batch.hasIDs else { return batch.byteCount }
        let uuidCount = batch.rows.count { $0.idCount == CanonicalUUID.textSize }
        return batch.byteCount - uuidCount * (CanonicalUUID.textSize - CanonicalUUID.storedSize)
    }

    /// A cascade stays in one block, and a large event does not share the fate of small ones.
    private static func endOfBlock(in rows: [EventBatch.Row], from start: Int, bytes: Int) -> Int {
        let limit = rows[start].start + bytes
        var end = start + 1
        while end < rows.count {
            let row = rows[end]
            let isFull =
                row.start >= limit || end - start >= Self.targetEvents || row.end > limit + Self.targetBytes / 2
            if isFull && row.ordinal == 0 { break }
            end += 1
        }
        return end
    }

    private mutating func pack(_ range: Range<Int>, of batch: EventBatch, allowing allowed: BlockLayout) -> PackedBlock
    {
        let rows = batch.rows[range]
        let output = SharedBytes(capacity: (rows[range.upperBound - 1].end - rows[range.lowerBound].start) + 512)
        let numbers = number(namesOf: rows, in: batch)
        let layout = allowed == .plain ? .plain : chooseLayout(for: rows, in: batch)

        payloads.text.truncate()
        payloads.text.append(streams.bytes)
        payloads.text.append(labels.bytes)
        payloads.text.append(tags.bytes)
        let idsStart = payloads.text.count
        let idCounts = rows.enumerated().map { index, row in
            guard row.idCount > 0, layout == .plain || idForms[index] == 0 else { return 0 }
            payloads.text.append(batch.id(of: row))
            return Int(row.idCount)
        }
        let namesCount = payloads.text.count
        let payload = payloads.pack(
            rows.map(batch.payload(of:)), streams: numbers.streams, types: numbers.types, into: &output.buffer)

        writeNameColumns(layout, to: &output.buffer)
        writeColumns(of: rows, numbers, idCounts: idCounts, layout, to: &output.buffer)
        payloads.writeSlices(to: &output.buffer)
        let namesStart = output.buffer.count
        if layout == .compact {
            output.buffer.append(uuids.bytes)
            packedNames.writeStemsAndTails(to: &output.buffer)
        }
        output.buffer.append(payloads.text[(layout == .compact ? idsStart : 0)..<namesCount])
        return PackedBlock(rows: range, layout: layout, bytes: output, namesStart: namesStart, payload: payload)
    }

    /// A few events without UUIDs would save less than the compact layout's further columns cost.
    private mutating func chooseLayout(for rows: ArraySlice<EventBatch.Row>, in batch: EventBatch) -> BlockLayout {
        guard streams.bytes.count + labels.bytes.count + tags.bytes.count <= PackedNames.byteLimit
        else { return .plain }
        packUUIDs(of: rows, in: batch)
        return rows.count >= 8 || !uuids.isEmpty ? .compact : .plain
    }

    /// Data that repeats its event's id compresses against it, so such ids stay text. The first event speaks for all.
    private mutating func packUUIDs(of rows: ArraySlice<EventBatch.Row>, in batch: EventBatch) {
        uuids.truncate()
        idForms.removeAll(keepingCapacity: true)
        let sample = rows.count > 1 ? rows.first { $0.idCount == CanonicalUUID.textSize } : nil
        let isRepeated = sample.map { batch.payload(of: $0).holds(batch.id(of: $0)) } == true
        for row in rows {
            var form = Envelope.IDForm.textOrNone
            if !isRepeated, let uuid = CanonicalUUID(text: batch.id(of: row)) {
                uuid.write(storedTo: &uuids)
                form = uuid.letters == .lower ? .lowerCaseUUID : .upperCaseUUID
            }
            idForms.append(form.rawValue)
        }
    }

    /// Each event's names, as numbers in the block's tables.
    private typealias Numbers = (streams: [Int], types: [Int], senders: [Int], tagCounts: [Int])

    private mutating func number(namesOf rows: ArraySlice<EventBatch.Row>, in batch: EventBatch) -> Numbers {
        streams.removeAll()
        labels.removeAll()
        tags.removeAll()
        tagNumbers.removeAll(keepingCapacity: true)
        return (
            streams: rows.map { streams.intern(batch.stream(of: $0)) },
            types: rows.map { labels.intern(batch.type(of: $0)) },
            senders: rows.map { $0.ordinal == 0 ? 0 : labels.intern(batch.sender(of: $0)) },
            tagCounts: rows.map { row in
                let before = tagNumbers.count
                batch.forEachTag(of: row) { tagNumbers.append(tags.intern($0)) }
                return tagNumbers.count - before
            }
        )
    }

    private mutating func writeNameColumns(_ layout: BlockLayout, to output: inout ByteBuffer) {
        output.append(varint: UInt64(streams.count))
        output.append(varint: UInt64(labels.count))
        output.append(varint: UInt64(tags.count))
        if layout == .compact {
            packedNames.removeAll()
            packedNames.add(streams)
            packedNames.add(labels)
            packedNames.add(tags)
            return packedNames.writeColumns(to: &output)
        }
        values.removeAll(keepingCapacity: true)
        for number in 0..<streams.count { values.append(streams[number].count) }
        for number in 0..<labels.count { values.append(labels[number].count) }
        for number in 0..<tags.count { values.append(tags[number].count) }
        Column.write(values, to: &output)
    }

    private func writeColumns(
        of rows: ArraySlice<EventBatch.Row>, _ numbers: Numbers, idCounts: [Int], _ layout: BlockLayout,
        to output: inout ByteBuffer
    ) {
        Column.write(numbers.streams, to: &output)
        Column.write(numbers.types, to: &output)
        Column.write(rows, to: &output) { Int($0.role.rawValue) | ($0.isErased ? 4 : 0) }
        Column.write(rows, to: &output) { Int($0.schemaVersion) }
        Column.write(rows, to: &output) { Int($0.ordinal) }
        Column.write(rows, to: &output) { Int($0.cause) }
        Column.write(numbers.senders, to: &output)
        Column.write(numbers.tagCounts, to: &output)
        Column.write(tagNumbers, to: &output)
        Column.write(idCounts, to: &output)
        if layout == .compact { Column.write(idForms, to: &output) }
        Column.write(rows, to: &output) { Int($0.dataCount) }
        Column.write(rows, to: &output) { Int($0.metadataCount) }
    }
}
