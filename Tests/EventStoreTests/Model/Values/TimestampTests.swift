import EventStore
import Foundation
import Testing

@Suite struct TimestampTests {
    @Test(arguments: [
        ("2026-03-01T15:30:00+01:30", "2026-03-01T14:00:00Z"),
        ("2024-02-29t00:00:00.5z", "2024-02-29T00:00:00.500Z"),
        ("1969-12-31T23:59:59.9999999Z", "1969-12-31T23:59:59.999999Z"),
        ("2016-12-31T23:59:60Z", "2017-01-01T00:00:00Z"),
        ("0000-01-01T00:00:00Z", "0000-01-01T00:00:00Z"),
    ])
    func printsInUTC(text: String, printed: String) throws {
        #expect(try Timestamp(parsing: text).description == printed)
    }

    @Test(arguments: [
        "2026-03-01", "2026-03-01T14:00:00", "2100-02-29T00:00:00Z", "2026-04-31T00:00:00Z", "2026-13-01T00:00:00Z",
        "2026-03-01T24:00:00Z", "2026-03-01T14:00:00.Z", "2026-03-01T14:00:00Z ", "9999-12-31T23:59:59-01:00",
    ])
    func refusesOtherText(text: String) { #expect(throws: DecodingError.self) { try Timestamp(parsing: text) } }

    @Test func agreesWithFoundationAcrossTheCenturies() throws {
        for seconds in stride(from: -10_000_000_000, to: 250_000_000_000, by: 86_399_123) {
            let date = Date(timeIntervalSince1970: Double(seconds))
            let time = Timestamp(microseconds: Int64(seconds) * 1_000_000)
            #expect(time.description == date.formatted(.iso8601))
            #expect(try Timestamp(parsing: time.description) == time)
        }
    }

    @Test func addsAndSubtractsDurations() {
        let start = Timestamp(microseconds: 10)
        #expect((start + .milliseconds(1500)).microseconds == 1_500_010)
        #expect((start - .microseconds(25)) - start == .microseconds(-25))
    }
}
