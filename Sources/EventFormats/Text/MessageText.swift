extension String {
    /// The text, or its start with an ellipsis.
    package func shortened(to length: Int) -> String {
        dropFirst(length).isEmpty ? self : prefix(length - 1) + "…"
    }

    /// What stands on either side of the first `separator`.
    package func splitOnce(at separator: Unicode.Scalar) -> (before: String, after: String)? {
        unicodeScalars.firstIndex(of: separator).map {
            (String(unicodeScalars[..<$0]), String(unicodeScalars[$0...].dropFirst()))
        }
    }
}

extension Int {
    /// "15,214".
    package var grouped: String {
        guard magnitude >= 1000 else { return String(self) }
        // The remainder's leading 1 keeps its zeros.
        return "\((self / 1000).grouped),\(String(magnitude % 1000 + 1000).dropFirst())"
    }

    /// "1 event", "2,000 events".
    package func counting(_ singular: String, _ plural: String? = nil) -> String {
        "\(grouped) \(self == 1 ? singular : plural ?? singular + "s")"
    }

    /// "512 B", "1.4 MB".
    package var asByteSize: String {
        guard self >= 1000 else { return "\(self) B" }
        var tenths = self / 100
        var units = ["kB", "MB", "GB", "TB"][...]
        while tenths >= 10_000, units.count > 1 {
            tenths /= 1000
            units.removeFirst()
        }
        return "\(tenths / 10).\(tenths % 10) \(units[units.startIndex])"
    }
}
