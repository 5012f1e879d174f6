import EventFormats
import EventStore

/// A length of calendar time to group by.
public struct Period: Hashable, Sendable, CustomStringConvertible {
    private enum Unit: String { case hour, day, week, month, year, weekday }

    private let unit: Unit

    /// An hour on the clock, spelled `2026-03-01T14`. An hour that the clocks repeat is one period.
    public static let hour = Period(.hour)
    /// A day, spelled `2026-03-01`.
    public static let day = Period(.day)
    /// A week from Monday, spelled as that Monday.
    public static let week = Period(.week)
    /// A month, spelled `2026-03`.
    public static let month = Period(.month)
    /// A year, spelled `2026`.
    public static let year = Period(.year)

    package static let all = [hour, day, week, month, year]

    /// It comes round again, so it is only ever a key to group by. Its numbers run from 0 for Monday.
    static let weekday = Period(.weekday)
    private static let weekdayNames = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]

    /// A weekday's name as a key that sorts from Monday.
    package static func weekdayNumber(of name: JSON) -> JSON {
        JSON(integerLiteral: weekdayNames.firstIndex { $0 == name.string } ?? 0)
    }

    private init(_ unit: Unit) { self.unit = unit }

    package init?(named name: String) {
        guard let unit = Unit(rawValue: name), unit != .weekday else { return nil }
        self.unit = unit
    }

    /// `hour`, `day`, `week`, `month` or `year`.
    public var description: String { unit.rawValue }

    /// 1970 began on a Thursday.
    private static var daysFromMondayTo1970: Int { 3 }

    /// The period that holds `time`. Consecutive periods have consecutive numbers.
    package func number(at time: Timestamp, in zone: Zone) -> Int {
        switch unit {
        case .hour: return zone.localSeconds(at: time).dividedRoundingDown(by: 3600)
        case .day: return zone.localDay(at: time)
        case .week: return (zone.localDay(at: time) + Self.daysFromMondayTo1970).dividedRoundingDown(by: 7)
        case .month:
            let date = CivilDate(daysSince1970: zone.localDay(at: time))
            return date.year * 12 + date.month - 1
        case .year: return CivilDate(daysSince1970: zone.localDay(at: time)).year
        case .weekday: return ((zone.localDay(at: time) + Self.daysFromMondayTo1970) % 7 + 7) % 7
        }
    }

    /// Whether the clocks skip the whole of a period.
    package func isSkipped(_ number: Int, in zone: Zone) -> Bool {
        guard unit == .hour || unit == .day else { return false }
        let length = unit == .hour ? 3600 : 86_400
        return ![number * length, (number + 1) * length - 1].contains { local in
            self.number(at: Timestamp(microseconds: Int64(zone.seconds(atLocal: local)) * 1_000_000), in: zone)
                == number
        }
    }

    /// The number of the period that is spelled so.
    package func number(of label: String) -> Int? {
        let rest = "0000-01-01T00:00:00Z".dropFirst(label.count)
        return (try? Timestamp(parsing: label + rest)).map { number(at: $0, in: .utc) }
    }

    package func label(of number: Int) -> String {
        var text = ByteBuffer()
        switch unit {
        case .hour:
            let day = number.dividedRoundingDown(by: 24)
            CivilDate(daysSince1970: day).write(to: &text)
            text.append(literal: "T")
            text.append(digits: UInt(number - day * 24), width: 2)
        case .day: CivilDate(daysSince1970: number).write(to: &text)
        case .week: CivilDate(daysSince1970: number * 7 - Self.daysFromMondayTo1970).write(to: &text)
        case .month:
            let year = number.dividedRoundingDown(by: 12)
            CivilDate(year: year, month: number - year * 12 + 1, day: 1)?.write(to: &text)
            text.truncate(to: text.count - "-01".count)
        case .year:
            CivilDate(year: number, month: 1, day: 1)?.write(to: &text)
            text.truncate(to: text.count - "-01-01".count)
        case .weekday: return Self.weekdayNames[number]
        }
        return text.copyString()
    }
}
