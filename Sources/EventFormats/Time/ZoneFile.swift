import EventStore
import EventStoreToolPlatform

/// A TZif file (RFC 8536): a zone's past changes, and the rule for the years after them.
///
/// It is read by hand because the C library has only one zone for the whole process, and Foundation's zones bring ICU,
/// which slows every start.
struct ZoneFile {
    private(set) var periods: [Zone.Period] = []
    private(set) var rule: DaylightRule?

    /// Returns nil if there is no such zone.
    init?(named name: String) throws {
        let setting = name == "local" ? getenv("TZ").map { String(String(cString: $0).drop { $0 == ":" }) } : nil
        let isOwnPath = setting?.hasPrefix("/") == true
        let path =
            name != "local" ? Self.path(of: name) : isOwnPath ? setting : setting.map(Self.path) ?? "/etc/localtime"
        if let path, let file = try? Descriptor.reading(path) {
            let window = InputWindow(file)
            try window.extend(to: 1 << 20)
            self.init(contents: Array(window.bytes))
        } else if name == "local" {
            // As in the C library, a system that names no zone is in UTC.
            self.init(posixRule: setting.flatMap { $0.isEmpty ? nil : $0 } ?? "UTC0")
        } else {
            return nil
        }
    }

    private static func path(of name: String) -> String? {
        name.split(separator: "/").contains("..") ? nil : "\(Environment["TZDIR"] ?? "/usr/share/zoneinfo")/\(name)"
    }

    /// A zone that `$TZ` spells out, such as `JST-9` or `CET-1CEST,M3.5.0,M10.5.0/3`.
    private init?(posixRule text: String) {
        rule = text.withBytes(DaylightRule.init)
        guard let offset = rule?.standard ?? text.withBytes(DaylightRule.fixedOffset) else { return nil }
        periods = [Zone.Period(start: .min, offset: offset)]
    }

    private init?(contents: [UInt8]) {
        var rest = contents[...]
        // The same data comes twice: first with 32-bit times, then with 64-bit ones.
        guard Block(from: &rest, timeBytes: 4) != nil, let block = Block(from: &rest, timeBytes: 8),
            let firstOffset = block.offsets.first, block.kinds.allSatisfy({ $0 < block.offsets.count })
        else { return nil }
        periods = [Zone.Period(start: .min, offset: firstOffset)]
        periods += zip(block.starts, block.kinds).map { Zone.Period(start: $0, offset: block.offsets[$1]) }
        rule = rest.dropFirst().dropLast().withUnsafeBytes { DaylightRule($0) }
    }

    private struct Block {
        let starts: [Int]
        /// For each start, an index into `offsets`.
        let kinds: [Int]
        let offsets: [Int]

        init?(from rest: inout ArraySlice<UInt8>, timeBytes: Int) {
            guard rest.count >= 44, rest.starts(with: "TZif".utf8) else { return nil }
            let counts = Self.integers(rest.dropFirst(20), count: 6, size: 4, stride: 4)
            let flags = counts[0] + counts[1]
            let leaps = counts[2]
            let changes = counts[3]
            let types = counts[4]
            let letters = counts[5]
            let length = 44 + changes * (timeBytes + 1) + types * 6 + letters + leaps * (timeBytes + 4) + flags
            guard counts.allSatisfy({ $0 >= 0 }), length <= rest.count else { return nil }
            let body = rest.dropFirst(44)
            starts = Self.integers(body, count: changes, size: timeBytes, stride: timeBytes)
            kinds = body.dropFirst(changes * timeBytes).prefix(changes).map(Int.init)
            offsets = Self.integers(body.dropFirst(changes * (timeBytes + 1)), count: types, size: 4, stride: 6)
            rest = rest.dropFirst(length)
        }

        /// Signed and big-endian.
        private static func integers(_ bytes: ArraySlice<UInt8>, count: Int, size: Int, stride: Int) -> [Int] {
            (0..<count).map { index in
                let field = bytes.dropFirst(index * stride).prefix(size)
                return field.reduce(field[field.startIndex] < 0x80 ? 0 : -1) { $0 << 8 | Int($1) }
            }
        }
    }
}

/// A POSIX rule for summer time, such as `CET-1CEST,M3.5.0,M10.5.0/3`.
struct DaylightRule {
    private struct Change {
        let month: Int
        /// From 1; 5 means the last.
        let week: Int
        /// From Sunday.
        let weekday: Int
        let secondOfDay: Int

        init?(_ cursor: inout TextCursor) {
            guard cursor.take(","), cursor.take("M"), let month = cursor.number(digits: 1...2),
                (1...12).contains(month),
                cursor.take("."), let week = cursor.number(digits: 1...1),
                cursor.take("."), let weekday = cursor.number(digits: 1...1),
                let time = cursor.take("/") ? DaylightRule.seconds(&cursor) : 7200
            else { return nil }
            self.month = month
            self.week = week
            self.weekday = weekday
            secondOfDay = time
        }

        func localSeconds(in year: Int) -> Int {
            let days = (1...31).compactMap { CivilDate(year: year, month: month, day: $0)?.daysSince1970 }
            let thursday = 4
            return (days.filter { ($0 + thursday) % 7 == weekday }.prefix(week).last ?? days[0]) * 86_400 + secondOfDay
        }
    }

    let standard: Int
    private let summer: Int
    private let start: Change
    private let end: Change

    /// Returns nil for a zone that no longer changes its clocks.
    init?(_ text: Bytes) {
        var cursor = TextCursor(text)
        Self.skipName(&cursor)
        // POSIX counts hours west of Greenwich.
        guard let west = Self.seconds(&cursor) else { return nil }
        Self.skipName(&cursor)
        standard = -west
        summer = -(Self.seconds(&cursor) ?? west - 3600)
        guard let start = Change(&cursor), let end = Change(&cursor) else { return nil }
        self.start = start
        self.end = end
    }

    /// The offset of a zone with no summer time, such as `JST-9`.
    static func fixedOffset(_ text: Bytes) -> Int? {
        var cursor = TextCursor(text)
        guard cursor.next?.isLetter == true || cursor.next == UInt8(ascii: "<") else { return nil }
        skipName(&cursor)
        return seconds(&cursor).flatMap { cursor.isAtEnd && abs($0) < 25 * 3600 ? -$0 : nil }
    }

    func periods(in year: Int) -> [Zone.Period] {
        let toSummer = Zone.Period(start: start.localSeconds(in: year) - standard, offset: summer)
        let toStandard = Zone.Period(start: end.localSeconds(in: year) - summer, offset: standard)
        return toSummer.start < toStandard.start ? [toSummer, toStandard] : [toStandard, toSummer]
    }

    private static func skipName(_ cursor: inout TextCursor) {
        let isQuoted = cursor.take("<")
        cursor.take { isQuoted ? $0 != UInt8(ascii: ">") : $0.isLetter }
        _ = cursor.take(">")
    }

    private static func seconds(_ cursor: inout TextCursor) -> Int? {
        let sign = cursor.sign() ?? 1
        guard var total = cursor.number(digits: 1...3) else { return nil }
        for _ in 0..<2 { total = total * 60 + (cursor.take(":") ? cursor.number(digits: 1...2) ?? 0 : 0) }
        return sign * total
    }
}
