import EventStore

/// A time zone, from the system's zone data.
package struct Zone: Sendable {
    /// From `start`, in seconds since 1970, clocks are `offset` seconds ahead of UTC.
    struct Period {
        let start: Int
        let offset: Int
    }

    package static let utc = Zone(name: "UTC", offset: 0)

    /// The calendar repeats, weekdays and all, after 400 years.
    private static let cycleSeconds = 146_097 * 86_400

    package let name: String
    /// In order. The first starts at `Int.min`.
    private let periods: [Period]
    /// Where a yearly rule applies for ever, `periods` covers a whole cycle from here.
    private var cycleStart: Int?

    private init(name: String, offset: Int) {
        self.name = name
        periods = [Period(start: .min, offset: offset)]
    }

    /// Takes a name such as `Europe/Berlin`, an offset such as `+05:30`, `UTC`, or `local` for the system's zone.
    package init(named name: String) throws {
        let fixedOffset = name.withBytes { text in
            var cursor = TextCursor(text)
            return cursor.zoneOffset().flatMap { cursor.isAtEnd ? $0 : nil }
        }
        if let fixedOffset {
            self.init(name: name, offset: fixedOffset)
        } else if let file = try ZoneFile(named: name) {
            self.init(name: name, file: file)
        } else {
            let name = name == "local" ? Environment["TZ"] ?? name : name
            throw EventStoreError.invalid(
                "the system's zone data (tzdata) has no zone '\(name)'; names look like Europe/Berlin, UTC or +05:30")
        }
    }

    private init(name: String, file: ZoneFile) {
        self.name = name
        guard let rule = file.rule else {
            periods = file.periods
            return
        }
        let lastListed = file.periods[file.periods.count - 1].start
        let year = CivilDate(daysSince1970: max(lastListed, 0) / 86_400).year
        let ruled = (year...year + 402).flatMap(rule.periods).filter { $0.start > lastListed }
        periods = file.periods + ruled
        cycleStart = ruled.first?.start
    }

    /// How many seconds the zone's clocks are ahead of UTC at a moment given in seconds since 1970.
    package func offset(atSeconds seconds: Int) -> Int {
        var seconds = seconds
        if let cycleStart, seconds > cycleStart { seconds = cycleStart + (seconds - cycleStart) % Self.cycleSeconds }
        var low = 0
        var high = periods.count
        while high - low > 1 {
            let middle = (low + high) / 2
            if periods[middle].start <= seconds { low = middle } else { high = middle }
        }
        return periods[low].offset
    }

    /// What the zone's clocks show at `time`, as seconds since they showed the start of 1970.
    package func localSeconds(at time: Timestamp) -> Int {
        let seconds = Int(time.microseconds).dividedRoundingDown(by: 1_000_000)
        return seconds + offset(atSeconds: seconds)
    }

    /// The zone's date at `time`, as days since 1970-01-01.
    package func localDay(at time: Timestamp) -> Int { localSeconds(at: time).dividedRoundingDown(by: 86_400) }

    /// The moment when the zone's clocks show `local`.
    ///
    /// An hour that the clocks repeat or skip is read with the offset from before the change, as RFC 5545 does.
    package func seconds(atLocal local: Int) -> Int {
        let before = offset(atSeconds: local - 86_400)
        let after = offset(atSeconds: local + 86_400)
        let isPastChange = offset(atSeconds: local - before) != before && offset(atSeconds: local - after) == after
        return local - (isPastChange ? after : before)
    }
}
