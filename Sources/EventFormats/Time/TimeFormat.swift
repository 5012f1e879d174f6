import EventStore
import EventStoreToolPlatform

/// A strptime pattern, with `%f` added for a fraction of a second.
///
/// strptime accepts many a pattern and then ignores a part of it. Those are refused here, or made to work.
struct TimeFormat {
    let pattern: String
    /// The pattern up to `%f`, if it has one.
    private var beforeFraction: String?
    /// The pattern without `%f`, in the forms to try. strptime heeds `%p` only beside `%I`, so that form comes first.
    private let wholeSeconds: [String]
    private let wantsFourDigitYear: Bool

    init(_ pattern: String) throws {
        var kept = ""
        var halfDay = ""
        var letters = ""
        var isAfterPercent = false
        for character in pattern {
            kept.append(character)
            halfDay += (isAfterPercent ? Self.twelveHourForms[character] : nil) ?? String(character)
            if isAfterPercent && "-_0^#EO".contains(character) { continue }
            if isAfterPercent { letters += Self.shorthands[character] ?? String(character) }
            if isAfterPercent && character == "f" {
                kept.removeLast(2)
                halfDay.removeLast(2)
                beforeFraction = kept
            }
            isAfterPercent = !isAfterPercent && character == "%"
        }
        if let flaw = Self.flaw(inFields: letters, of: pattern) {
            throw InputProblem("\(.timeFormat(pattern)) \(flaw)")
        }
        self.pattern = pattern
        wholeSeconds = letters.contains("p") && halfDay != kept ? [halfDay, kept] : [kept]
        wantsFourDigitYear = letters.contains("Y")
    }

    private static let twelveHourForms: [Character: String] = [
        "H": "I", "k": "I", "R": "I:%M", "T": "I:%M:%S", "X": "I:%M:%S",
    ]

    /// The fields that other letters stand for.
    private static let shorthands: [Character: String] = [
        "F": "Ymd", "D": "mdy", "x": "mdy", "c": "amdHMSY", "T": "HMS", "X": "HMS", "R": "HM", "r": "IMSp", "e": "d",
        "k": "H", "l": "I", "b": "b", "B": "b", "h": "b", "A": "a", "u": "a", "w": "a", "W": "U",
    ]

    private static func flaw(inFields letters: String, of pattern: String) -> Wording? {
        func has(_ any: String) -> Bool { letters.contains(where: any.contains) }
        if has("Z") || has("s") {
            return "has %Z, or %s beside other fields, which are not supported; use %z or \(.timeZone)"
        }
        if has("VGg") { return "has ISO weeks (%G, %g, %V), which are not supported; convert them to dates" }
        if !has("Yy") { return "has no year; a pattern looks like '%d/%m/%Y %H:%M'" }
        if letters.count(where: { $0 == "m" }) > 1 || letters.count(where: { $0 == "M" }) > 1
            || has("d") && !has("mbjU")
        {
            return "needs one month beside its day; %m is the month, and %M the minute"
        }
        if has("U") && !has("ad") { return "has a week without a day of the week, such as %u" }
        if has("I") && !has("p") { return "has a 12-hour clock without %p; %H is the hour from 0 to 23" }
        return nil
    }

    func parse(_ bytes: Bytes) -> WallClock? {
        var text = Array(bytes)
        guard let fraction = removeFraction(from: &text),
            let fields = wholeSeconds.lazy.compactMap({ Self.scan(text, as: $0) }).first(where: {
                $0.used == text.count
            })?.fields,
            let date = CivilDate(
                year: Int(fields.tm_year) + 1900, month: Int(fields.tm_mon) + 1, day: Int(fields.tm_mday)),
            // strptime reads `26` as the year 26.
            !wantsFourDigitYear || date.year >= 1000 || bytes.text.contains(String(10_000 + date.year).dropFirst())
        else { return nil }
        let seconds = Int(fields.tm_hour * 3600 + fields.tm_min * 60 + fields.tm_sec)
        return WallClock(
            date: date, microsecondOfDay: seconds * 1_000_000 + fraction,
            offsetSeconds: fields.tm_gmtoff == .max ? nil : fields.tm_gmtoff)
    }

    private func removeFraction(from text: inout [UInt8]) -> Int? {
        guard let beforeFraction else { return 0 }
        guard let start = Self.scan(text, as: beforeFraction)?.used else { return nil }
        let digits = text[start...].prefix(while: \.isDigit)
        text.removeSubrange(digits.indices)
        return digits.withUnsafeBytes { bytes in
            var cursor = TextCursor(bytes)
            return cursor.millionths()
        }
    }

    private static func scan(_ text: [UInt8], as pattern: String) -> (fields: tm, used: Int)? {
        var fields = tm()
        fields.tm_mday = 1
        fields.tm_gmtoff = .max
        let used = (text.map { CChar(truncatingIfNeeded: $0) } + [0]).withUnsafeBufferPointer { terminated in
            terminated.baseAddress.flatMap { start in
                formats_strptime(start, pattern, &fields).map { UnsafePointer($0) - start }
            }
        }
        return used.map { (fields, $0) }
    }
}
