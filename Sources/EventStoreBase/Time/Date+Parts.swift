#if canImport(FoundationEssentials)
    import FoundationEssentials
#else
    import Foundation
#endif

/// These count from 2001, as `Date` does inside. Going through seconds since 1970 would round off its last bit.
extension Date {
    private static var referenceUnixSeconds: Int { 978_307_200 }

    init(unixSeconds: Int, nanoseconds: Int) {
        self.init(
            timeIntervalSinceReferenceDate: Double(unixSeconds - Self.referenceUnixSeconds) + Double(nanoseconds) / 1e9)
    }

    /// Whole microseconds if they give this date back, else nanoseconds. Nil outside the years 0 to 9999.
    var unixParts: (seconds: Int, nanoseconds: Int)? {
        let whole = timeIntervalSinceReferenceDate.rounded(.down)
        guard abs(whole) < 1e15 else { return nil }
        let seconds = Int(whole) + Self.referenceUnixSeconds
        guard RFC3339.seconds.contains(seconds) else { return nil }
        let fraction = timeIntervalSinceReferenceDate - whole
        let coarse = min(Int((fraction * 1e6).rounded()), 999_999) * 1000
        if Date(unixSeconds: seconds, nanoseconds: coarse) == self { return (seconds, coarse) }
        return (seconds, min(Int((fraction * 1e9).rounded()), 999_999_999))
    }
}
