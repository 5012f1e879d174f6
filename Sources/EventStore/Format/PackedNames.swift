/// The names of a compact block. Most end in a number or a UUID, such as `order-1042`, so each is stored as a *stem*
/// that many share, and a *tail* of digits at two to a byte.
struct PackedNames {
    /// The most bytes that the names may spell. A block with more is not compact.
    static var byteLimit: Int { 1 << 20 }
    /// How far past the last name `spell` may write.
    static var overrun: Int { 32 }
    /// A tail's form is its number of digits, up to this many; or else one of the two forms after it, for a UUID.
    fileprivate static var mostDigits: Int { 32 }
    fileprivate static var lowerCaseUUID: Int { 33 }
    fileprivate static var upperCaseUUID: Int { 34 }

    private let count, stemCount: Int
    private let stemLengths, stems, tailForms: Column

    init(_ reader: inout ByteReader, count: Int) throws(Malformed) {
        self.count = count
        stemCount = try reader.count(atMost: count)
        stemLengths = try Column(&reader, count: stemCount, within: 0..<Limits.nameBytes + 1)
        stems = try Column(&reader, count: count, within: 0..<stemCount)
        tailForms = try Column(&reader, count: count, within: 0..<Self.upperCaseUUID + 1)
    }

    /// Where each name starts once they are spelled.
    func starts() -> Offsets {
        var starts = Offsets(runsOf: count)
        forEachRun { stem, form, names in starts.fill(names, length: stemLengths[stem] &+ Self.spelledSize(of: form)) }
        return starts
    }

    /// Reads the stems and the tails, and writes the names at the start of `room`, which has `overrun` bytes to spare.
    ///
    /// Every scan pays for this, so it moves whole words. `Column.padding` readable bytes must follow the reader's.
    func spell(from reader: inout ByteReader, into room: UnsafeMutableRawBufferPointer) throws(Malformed) {
        let stemStarts = Offsets(count: stemCount) { stemLengths[$0] }
        let stemText = try reader.bytes(stemStarts.end)
        var used = 0
        try forEachRun { number, form, names throws(Malformed) in
            let stem = stemText.part(from: stemStarts[number], count: stemLengths[number])
            let length = stem.count &+ Self.spelledSize(of: form)
            guard (1...Limits.nameBytes).contains(length) else { throw Malformed() }
            let tails = try reader.bytes(names.count &* Self.storedSize(of: form))
            let target = room.part(from: used, count: names.count &* length &+ Self.overrun)
            Self.spell(names.count, withStem: stem, form: form, tails: tails, to: target.baseAddress.unsafelyUnwrapped)
            used &+= names.count &* length
        }
    }

    /// Neighbours tend to share their stem and the form of their tails. This gives each such run of names.
    @inline(__always)
    private func forEachRun<Failure>(_ body: (_ stem: Int, _ form: Int, Range<Int>) throws(Failure) -> Void)
        throws(Failure)
    {
        var start = 0
        var stemEnd = 0
        while start < count {
            if start == stemEnd { stemEnd = stems.endOfRun(from: start, before: count) }
            let end = tailForms.endOfRun(from: start, before: stemEnd)
            try body(stems[start], tailForms[start], start..<end)
            start = end
        }
    }

    private static func storedSize(of form: Int) -> Int {
        form > mostDigits ? CanonicalUUID.storedSize : (form &+ 1) &>> 1
    }
    private static func spelledSize(of form: Int) -> Int { form > mostDigits ? CanonicalUUID.textSize : form }

    @inline(__always)
    private static func spell(
        _ count: Int, withStem stem: Bytes, form: Int, tails: Bytes, to start: UnsafeMutableRawPointer
    ) {
        @inline(__always) func forEachName(_ spellTail: (UnsafeRawPointer, UnsafeMutableRawPointer) -> Void) {
            var tail = tails.baseAddress.unsafelyUnwrapped
            var target = start
            for _ in 0..<count {
                copyWords(of: stem, to: target)
                spellTail(tail, target + stem.count)
                tail = tail + storedSize(of: form)
                target = target + (stem.count &+ spelledSize(of: form))
            }
        }
        guard form > mostDigits else {
            return forEachName { tail, target in
                spellSixteenDigits(of: tail, to: target)
                if form > 16 { spellSixteenDigits(of: tail + 8, to: target + 16) }
            }
        }
        forEachName { tail, target in
            CanonicalUUID(
                stored: Bytes(start: tail, count: CanonicalUUID.storedSize), form == lowerCaseUUID ? .lower : .upper
            )
            .spell(into: .init(start: target, count: CanonicalUUID.textSize))
        }
    }

    @inline(__always) private static func spellSixteenDigits(
        of tail: UnsafeRawPointer, to target: UnsafeMutableRawPointer
    ) {
        target.storeBytes(of: Hex.digits(ofBytes: tail.word(at: 0)), as: SIMD2<UInt64>.self)
    }

    @inline(__always) private static func copyWords(of stem: Bytes, to target: UnsafeMutableRawPointer) {
        let source = stem.baseAddress.unsafelyUnwrapped
        guard stem.count <= 8 else { return target.copyMemory(from: source, byteCount: stem.count) }
        target.storeBytes(of: source.loadUnaligned(as: UInt64.self), as: UInt64.self)
    }
}

/// Cuts names into stems and tails. `PackedNames` reads the result.
struct NamePacker: ~Copyable {
    private var stems = NameTable()
    private var tails = ByteBuffer()
    private var stemNumbers = [Int]()
    private var tailForms = [Int]()

    mutating func removeAll() {
        stems.removeAll()
        tails.truncate()
        stemNumbers.removeAll(keepingCapacity: true)
        tailForms.removeAll(keepingCapacity: true)
    }

    mutating func add(_ names: borrowing NameTable) {
        for number in 0..<names.count {
            let name = names[number]
            let stem = name.part(from: 0, count: name.count - addTail(of: name))
            let likely = stemNumbers.last.flatMap { stems[$0].hasSameBytes(as: stem) ? $0 : nil }
            stemNumbers.append(likely ?? stems.intern(stem))
        }
    }

    func writeColumns(to output: inout ByteBuffer) {
        output.append(varint: UInt64(stems.count))
        Column.write(0..<stems.count, to: &output) { stems[$0].count }
        Column.write(stemNumbers, to: &output)
        Column.write(tailForms, to: &output)
    }

    func writeStemsAndTails(to output: inout ByteBuffer) {
        output.append(stems.bytes)
        output.append(tails.bytes)
    }

    /// Returns how many of the name's bytes the tail stands for.
    private mutating func addTail(of name: Bytes) -> Int {
        if name.count >= CanonicalUUID.textSize,
            let uuid = CanonicalUUID(text: name.part(from: name.count - CanonicalUUID.textSize))
        {
            uuid.write(storedTo: &tails)
            tailForms.append(uuid.letters == .lower ? PackedNames.lowerCaseUUID : PackedNames.upperCaseUUID)
            return CanonicalUUID.textSize
        }
        // The digits are found from the end, so each goes in above the one after it.
        var count = 0
        var value = UInt128(0)
        while count < min(name.count, PackedNames.mostDigits), case let digit = name[name.count &- 1 &- count],
            Hex.isLowerCaseDigit(digit)
        {
            value = value &>> 4 | UInt128((digit & 0x0F) &+ 9 &* (digit &>> 6)) &<< 124
            count &+= 1
        }
        tails.append(atMost: 16) { room in
            room.storeBytes(of: value.bigEndian, as: UInt128.self)
            return (count + 1) / 2
        }
        tailForms.append(count)
        return count
    }
}
