import EventFormats
import EventStore

/// Numbers the periods that events lie in.
final class PeriodTable: PartTable {
    private let period: Period
    private let zone: Zone
    private let periods = Guarded(PairTable())

    init(_ period: Period, in zone: Zone) {
        self.period = period
        self.zone = zone
    }

    var count: Int { periods.withLock { $0.count } }
    var byteCount: Int { periods.withLock { $0.byteCount } }

    func numbers(of batch: Batch) -> [UInt32] {
        let (codes, found) = periods(of: batch)
        return codes.replacing(by: periods.withLock { table in found.map { UInt32(table.number(0, $0)) } })
    }

    func hashes(of batch: Batch) -> [UInt32] {
        let (codes, found) = periods(of: batch)
        return codes.replacing(by: found)
    }

    func write(_ number: Int, to key: inout ByteBuffer) {
        ValueKey.write(Int(Int32(bitPattern: periods.withLock { $0[number].second })), to: &key)
    }

    /// A code for each event, and the period of each code.
    private func periods(of batch: Batch) -> (codes: [UInt32], periods: [UInt32]) {
        var coder = PeriodCoder(period, in: zone)
        let times = batch[.time]
        var codes: [UInt32] = []
        codes.reserveCapacity(batch.count)
        if times.isRising {
            // Bisecting finds where each hour ends, without a look at most events.
            while codes.count < batch.count {
                let code = coder.code(at: times.number(at: batch.rows[codes.count]))
                let alike = times.rows(among: batch.rows.part(codes.count..<batch.count), within: coder.known)
                codes += repeatElement(code, count: max(alike.count, 1))
            }
        } else {
            for page in batch.rows.pages(of: 2048) { codes += times.numbers(at: page).map { coder.code(at: $0) } }
        }
        return (codes, (0..<coder.table.count).map { coder.table[$0].second })
    }
}

/// Gives codes to the periods of times, in order of first sight. Most times lie in the same hour as the one before.
private struct PeriodCoder {
    private(set) var table = PairTable()
    /// Times that are known to have `lastCode`.
    private(set) var known = 0..<0
    private var lastCode: UInt32 = 0
    private let period: Period
    private let zone: Zone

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
        // An hour on the clock lies within one period, unless the clocks change in the course of it.
        let seconds = time.dividedRoundingDown(by: 1_000_000)
        let offset = zone.offset(atSeconds: seconds)
        let start = (seconds + offset).dividedRoundingDown(by: 3600) * 3600 - offset
        let isSteady = zone.offset(atSeconds: start) == offset && zone.offset(atSeconds: start + 3599) == offset
        known = isSteady ? start * 1_000_000..<(start + 3600) * 1_000_000 : time..<time + 1
    }
}
