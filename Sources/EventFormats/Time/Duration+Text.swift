import EventStore

extension Duration {
    private static let units: [(name: String, microseconds: Int)] = [
        ("w", 604_800_000_000), ("d", 86_400_000_000), ("h", 3_600_000_000), ("m", 60_000_000), ("s", 1_000_000),
        ("ms", 1000),
    ]

    /// Reads `90s`, `15m`, `1.5h`, `14d`, `2w`, `250ms` or a sum such as `1h30m`.
    package init(parsing text: String) throws {
        // Capitals are refused, since 1M could mean a month.
        guard text == text.lowercased(), let microseconds = text.withBytes(Self.microseconds) else {
            throw EventStoreError.invalid("'\(text)' is not a duration such as 90s, 15m, 2h or 14d")
        }
        self = .microseconds(microseconds)
    }

    package var microseconds: Int64 { components.seconds * 1_000_000 + components.attoseconds / 1_000_000_000_000 }

    /// The two largest units, for people: `2d 3h`, `45s`, `250ms`.
    package var brief: String {
        let total = Int(microseconds.magnitude)
        let sign = self < .zero ? "-" : ""
        guard let index = Self.units.dropFirst().firstIndex(where: { $0.microseconds <= total }) else { return "0s" }
        let large = Self.units[index]
        let text = "\(sign)\(total / large.microseconds)\(large.name)"
        guard large.microseconds > 1_000_000 else { return text }
        let small = Self.units[index + 1]
        let rest = total % large.microseconds / small.microseconds
        return rest == 0 ? text : "\(text) \(rest)\(small.name)"
    }

    private static func microseconds(in text: Bytes) -> Int? {
        var cursor = TextCursor(text)
        var total: Int128 = 0
        repeat {
            guard let whole = cursor.number(digits: 1...15),
                let millionths = cursor.take(".") ? cursor.millionths() : 0,
                let unit = cursor.word(among: units.map(\.name))
            else { return nil }
            total += (Int128(whole) * 1_000_000 + Int128(millionths)) * Int128(units[unit].microseconds) / 1_000_000
        } while !cursor.isAtEnd
        // Small enough to add to any valid time.
        return total < 1 << 62 ? Int(total) : nil
    }
}
