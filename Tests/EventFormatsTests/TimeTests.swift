import EventFormats
import EventStore
import Testing

@Suite struct TimeTests {
    static let spellings: [String] = [
        "2026-03-13T10:00:00Z", "2026-03-13 11:00:00.000+01:00", "2026-03-13T05:00:00-0500", "2026-03-13 10:00",
        "2026-03-13T11:00+01", "20260313T100000Z", "20260313100000", "2026/3/13 10:00:00", " 2026-03-13 10:00:00 UTC ",
        "2026-03-13 11:00:00 +0100 CET", "2026-03-13T11:00:00+01:00[Europe/Paris]", "2026-03-13 10:00:00,000",
        "13.03.2026 10:00", "3/13/2026 10:00:00 AM", "13 March 2026 10:00", "March 13th, 2026 10:00 am",
        "Fri, 13 Mar 2026 10:00:00 GMT", "Fri Mar 13 11:00:00 2026 +0100", "Fri Mar 13 10:00:00 UTC 2026",
        "13/Mar/2026:10:00:00 +0000", "Fri Mar 13 2026 11:00:00 GMT+0100 (Central European Time)",
        "1773396000", "1773396000.0", "1773396000000", "1773396000000000", "3/13/2026 10:00\u{202F}AM",
    ]

    @Test(arguments: spellings) func everySpellingGivesTheSameMoment(text: String) throws {
        #expect(try TimeParser.utc.parse(text).description == "2026-03-13T10:00:00Z")
    }

    @Test(arguments: [
        ("20260301", "2026-03-01T00:00:00Z"), ("1/1/2026 12:30 am", "2026-01-01T00:30:00Z"),
        ("2026-03-01 24:00", "2026-03-02T00:00:00Z"), ("-1.5", "1969-12-31T23:59:58.500Z"),
        ("99999999999", "5138-11-16T09:46:39Z"), ("100000000000.5", "1973-03-03T09:46:40.000500Z"),
    ])
    func edgesOfTheSpellings(text: String, expected: String) throws {
        let parser = try TimeParser(
            zone: .utc, pattern: text.count > 8 && Double(text) != nil || text == "-1.5" ? "%s" : nil)
        #expect(try parser.parse(text).description == expected)
    }

    @Test(arguments: [
        "01/03/2026", "1.3.2026 10:00", "01032026", "20260231", "2026-02-30", "3/13/26", "2026-03-13 10:00 EST", "soon",
    ])
    func doubtfulTimesNameTheSetting(text: String) {
        #expect(complaint { try TimeParser.utc.parse(text) }.contains("timeFormat"))
    }

    @Test(
        arguments: ["2026-07-01T10:00:00", "2026-07-01 23:59:60.1234567", "2026-07-01t10:00:00.5"], ["UTC", "+02:00"])
    func aLoadReadsATimeWithoutAZoneAsTheParserDoes(text: String, zone: String) throws {
        let loaded = try load(#"{"type":"a","time":"\#(text)"}"#) { $0.timeZone = zone }
        #expect(try loaded.events[0].time == TimeParser(zone: Zone(named: zone)).parse(text))
    }

    @Test func aPatternReadsFractionsZonesAndHalfDays() throws {
        let berlin = try TimeParser(zone: Zone(named: "Europe/Berlin"), pattern: "%d/%m/%y %I:%M:%S.%f %p")
        #expect(try berlin.parse("01/07/26 01:02:03.25 PM").description == "2026-07-01T11:02:03.250Z")
        let offset = try TimeParser(zone: .utc, pattern: "%m/%d/%Y %H:%M %z")
        #expect(try offset.parse("01/07/2026 10:00 -0500").description == "2026-01-07T15:00:00Z")
        #expect(complaint { try offset.parse("02/31/2026 10:00 -0500") }.contains("does not fit"))
        #expect(complaint { try TimeParser(zone: .utc, pattern: "%d/%m") }.contains("no year"))
    }

    @Test(arguments: [
        ("Europe/Berlin", "2026-03-29 02:30", "2026-03-29T01:30:00Z"),
        ("Europe/Berlin", "2026-03-29 03:00", "2026-03-29T01:00:00Z"),
        ("Europe/Berlin", "2026-10-25 02:30", "2026-10-25T00:30:00Z"),
        ("Europe/Berlin", "2026-10-25 03:00", "2026-10-25T02:00:00Z"),
        ("America/New_York", "2100-07-01 12:00", "2100-07-01T16:00:00Z"),
        ("Australia/Sydney", "9000-01-01 12:00", "9000-01-01T01:00:00Z"),
        ("Asia/Kolkata", "2026-01-01", "2025-12-31T18:30:00Z"), ("-03:30", "2026-01-01", "2026-01-01T03:30:00Z"),
    ])
    func localTimesFollowTheirZone(zone: String, text: String, expected: String) throws {
        #expect(try TimeParser(zone: Zone(named: zone)).parse(text).description == expected)
    }

    @Test(arguments: ["Mars/Olympus", "Europe", "../zoneinfo/UTC", "zone.tab", ""])
    func unknownZonesAreRefused(name: String) {
        #expect(complaint { try Zone(named: name) }.contains("no zone"))
    }

    @Test func durationsAreReadAndShown() throws {
        #expect(try Duration(parsing: "1h30m") == .seconds(5400))
        #expect(try Duration(parsing: "1.5d").brief == "1d 12h")
        for bad in ["", "5", "1M", "-1h", "999999999999999w"] {
            #expect(complaint { try Duration(parsing: bad) }.contains("not a duration"))
        }
        let now = try Timestamp(parsing: "2026-03-15T00:00:00Z")
        #expect(try TimeParser.utc.moment("14d", now: now).description == "2026-03-01T00:00:00Z")
    }

    @Test(arguments: [
        ("%d/%m/%Y %H:%M %p", "01/03/2026 03:00 PM", "2026-03-01T15:00:00Z"),
        ("%d/%m/%Y %H:%M %p", "01/03/2026 15:00 PM", "2026-03-01T15:00:00Z"),
        ("%F %T %p", "2026-03-01 12:10:00 AM", "2026-03-01T00:10:00Z"), ("%s", "2147483648", "2038-01-19T03:14:08Z"),
        ("%Y%m%d%H", "2026030109", "2026-03-01T09:00:00Z"), ("%Y-%j", "2026-060", "2026-03-01T00:00:00Z"),
    ])
    func aPatternIsHeededWhole(pattern: String, text: String, expected: String) throws {
        #expect(try TimeParser(zone: .utc, pattern: pattern).parse(text).description == expected)
    }

    @Test(arguments: [
        ("%d/%m/%Y", "01/03/26"), ("%Y-W%V-%u", "2026-W10-3"), ("%F %I:%M", "2026-03-01 12:00"),
        ("%Y-%M-%d", "2026-03-01"), ("%F %H:%m", "2026-03-01 10:05"),
    ])
    func aPatternThatWouldMisreadIsRefused(pattern: String, text: String) {
        #expect(complaint { try TimeParser(zone: .utc, pattern: pattern).parse(text) }.contains("timeFormat"))
    }

    @Test func longUnixTimesAreNanoseconds() throws {
        #expect(try TimeParser.utc.parse("1772359200123456789").description == "2026-03-01T10:00:00.123456Z")
        #expect(
            try TimeParser(zone: .utc, pattern: "%s").parse("100000000000000000").description == "1973-03-03T09:46:40Z")
    }

    @Test(arguments: ["093015", "202603010930", "9926030109", "46082", "2026", "794052000.25", "1.77236E+12"])
    func aNumberThatLandsOddlyIsRefused(text: String) {
        #expect(
            complaint { try load("type,time\nt,1772359200\nt,\(text)\n") }.hasPrefix("in, line 3: the number '\(text)'")
        )
    }

    @Test func localUnixTimeCountsFromMidnightInItsZone() throws {
        let parser = try TimeParser(zone: Zone(named: "America/Los_Angeles"), pattern: "unix-local")
        #expect(try parser.parse("1772359200").description == "2026-03-01T18:00:00Z")
    }

    @Test func aFileCannotPutBothTheDayAndTheMonthFirst() {
        #expect(complaint { try load("type,time\nt,13/03/2026\nt,03/14/2026\n") }.contains("has the day first"))
    }
}
