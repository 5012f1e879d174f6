import EventFormats
import EventStore

/// Gives each event of one batch a small number that stands for its key, without reading any value.
struct KeyCodes {
    /// What the codes stand for.
    private indirect enum Meaning {
        case nothing
        case values(StoredColumn, asNames: Bool)
        case integers([Int])
        /// A code is the first one times `radix`, plus the second.
        case product(Meaning, Meaning, radix: Int)
        case pairs(Meaning, Meaning, PairTable)
    }

    /// Up to this many combinations each get a code, whether or not they occur. That needs no table.
    private static var largestProduct: Int { 1 << 13 }

    /// One for each event.
    private(set) var codes: [UInt32]
    /// All codes are below this. Some may be unused, and several may stand for one key, as `1` and `1.0` do.
    private(set) var limit: Int
    private var meaning: Meaning

    init(_ parts: [KeyPart], in batch: Batch) {
        guard let first = parts.first else {
            self.init(events: batch.count)
            return
        }
        self.init(first, in: batch)
        for part in parts.dropFirst() { combine(with: KeyCodes(part, in: batch)) }
    }

    private init(events: Int) {
        codes = Array(repeating: 0, count: events)
        limit = 1
        meaning = .nothing
    }

    private init(_ part: KeyPart, in batch: Batch) {
        switch part {
        case .field(let field), .name(let field):
            codes = batch.codes(of: field)
            limit = batch[field].valueCount
            meaning = .values(batch[field], asNames: part.isName)
        case .test(let test):
            let passes = batch[test.field].map { UInt32(test.matches($0) ? 1 : 0) }
            codes = batch.codes(of: test.field).map { passes[Int($0)] }
            limit = 2
            meaning = .integers([0, 1])
        case .period(let period, let zone):
            var calendar = PeriodCoder(period, in: zone)
            var codes: [UInt32] = []
            codes.reserveCapacity(batch.count)
            for page in batch.rows.pages(of: 2048) {
                codes += batch[.time].numbers(at: page).map { calendar.code(at: $0) }
            }
            self.codes = codes
            limit = calendar.periods.count
            meaning = .integers(calendar.periods)
        }
    }

    /// For a key of one field, when only its counts are wanted.
    init(withoutEventsOf column: StoredColumn, asNames: Bool) {
        codes = []
        limit = column.valueCount
        meaning = .values(column, asNames: asNames)
    }

    /// For each code, how many events have it.
    func counts() -> [UInt32] {
        var counts = [UInt32](repeating: 0, count: limit)
        for code in codes { counts[Int(code)] &+= 1 }
        return counts
    }

    func keys(of codes: [Int]) -> NameList {
        var keys = NameList()
        if case .values(let column, let asNames) = meaning {
            // The commonest key, and the one with the most codes, is spared the walk through `meaning`.
            for code in codes {
                ValueKey.write(column.fieldValue(code), asName: asNames, to: &keys.bytes)
                keys.endName()
            }
        } else {
            for code in codes {
                Self.write(code, meaning, to: &keys.bytes)
                keys.endName()
            }
        }
        return keys
    }

    private mutating func combine(with next: KeyCodes) {
        precondition(next.codes.count == codes.count)
        if limit * next.limit <= Self.largestProduct {
            let radix = UInt32(next.limit)
            codes = codes.indices.map { codes[$0] &* radix &+ next.codes[$0] }
            limit *= next.limit
            meaning = .product(meaning, next.meaning, radix: next.limit)
        } else {
            var pairs = PairTable()
            codes = codes.indices.map { UInt32(truncatingIfNeeded: pairs.number(codes[$0], next.codes[$0])) }
            limit = pairs.count
            meaning = .pairs(meaning, next.meaning, pairs)
        }
    }

    private static func write(_ code: Int, _ meaning: Meaning, to key: inout ByteBuffer) {
        switch meaning {
        case .nothing: break
        case .values(let column, let asNames): ValueKey.write(column.fieldValue(code), asName: asNames, to: &key)
        case .integers(let numbers): ValueKey.write(numbers[code], to: &key)
        case .product(let first, let second, let radix):
            write(code / radix, first, to: &key)
            write(code % radix, second, to: &key)
        case .pairs(let first, let second, let pairs):
            write(Int(pairs[code].first), first, to: &key)
            write(Int(pairs[code].second), second, to: &key)
        }
    }
}

/// Numbers the periods of times, in order of first sight. Most times lie in the same hour as the one before.
private struct PeriodCoder {
    /// The period that each code stands for.
    private(set) var periods: [Int] = []
    private let period: Period
    private let zone: Zone
    private var table = PairTable()
    /// Times that are known to have `lastCode`.
    private var known = 0..<0
    private var lastCode: UInt32 = 0

    init(_ period: Period, in zone: Zone) {
        self.period = period
        self.zone = zone
    }

    @inline(__always) mutating func code(at time: Int) -> UInt32 {
        if !known.contains(time) { move(to: time) }
        return lastCode
    }

    @inline(never) private mutating func move(to time: Int) {
        let number = period.number(at: Timestamp(microseconds: Int64(time)), in: zone)
        lastCode = UInt32(table.number(0, UInt32(truncatingIfNeeded: number)))
        if Int(lastCode) == periods.count { periods.append(number) }

        // An hour on the clock lies within one period, unless the clocks change in the course of it.
        let seconds = time.dividedRoundingDown(by: 1_000_000)
        let offset = zone.offset(atSeconds: seconds)
        let start = (seconds + offset).dividedRoundingDown(by: 3600) * 3600 - offset
        let isSteady = zone.offset(atSeconds: start) == offset && zone.offset(atSeconds: start + 3599) == offset
        known = isSteady ? start * 1_000_000..<(start + 3600) * 1_000_000 : 0..<0
    }
}
