import EventFormats
import EventStore
import Testing

@Suite struct TableInputTests {
    static let forms: [String] = [
        "type,user,sum\na,Zoë,\"1,5\"\nb,\"say \"\"€\"\"\",007\n",
        "Type;user;sum\r\na;Zoë;1,5\r\n;;\r\nb;\"say \"\"€\"\"\";007",
        "type\tuser\tsum\ra\tZoë\t1,5\rb\tsay \"€\"\t007\r",
        "  type  user  sum\n  a  Zoë  1,5\n\n  b  \"say \"\"€\"\"\"  007 \n",
        "type, user, sum\na, Zoë, \"1,5\"\nb, \"say \"\"€\"\"\", 007\n",
        "Events by type,,\nExported,2026-03-01,\n\ntype,user,sum,\na,Zoë,\"1,5\",\nb,\"say \"\"€\"\"\",007,\n",
        "sep=;\ntype;user;sum\na;Zoë;1,5\ntype;user;sum\nb;\"say \"\"€\"\"\";007\n",
    ]
    static let expected: [String] = [#"{"user":"Zoë","sum":"1,5"}"#, #"{"user":"say \"€\"","sum":"007"}"#]

    @Test(arguments: forms, [1, Int.max]) func everyLayoutGivesTheSameEvents(text: String, step: Int) throws {
        let windows: [UInt8] = text.unicodeScalars.map { $0 == "€" ? 0x80 : UInt8($0.value) }
        for (bytes, encoding) in [(Array(text.utf8), nil), (windows, "latin1")] {
            let loaded = try load(bytes: bytes, step: step) { $0.encoding = encoding }
            #expect(loaded.events.map(\.type) == ["a", "b"])
            #expect(loaded.data == Self.expected)
        }
    }

    @Test(arguments: forms) func theHeaderIsFoundWithoutAKnownColumn(text: String) throws {
        #expect(try load(text) { $0.type = "unused" }.data == Self.expected)
    }

    @Test func whatIsSkippedOrRenamedIsReported() throws {
        let loaded = try load("March\n\n,type,n,n\n0,a,1,2\n")
        #expect(loaded.data == [#"{"column_1":"0","n":"1","n_4":"2"}"#])
        #expect(
            loaded.notes == [
                "in: skipped 'March' above the header in line 3", "in: a second column 'n' is kept as 'n_4'",
            ])
    }

    @Test func aHeaderThatLooksLikeARowIsRefusedUntilItIsSettled() throws {
        let text = "7,tea\n8,milk\n"
        #expect(
            complaint { try load(text) { $0.type = "a" } }.contains("the header looks like a row, since it has '7'"))
        #expect(try load(text) { ($0.type, $0.headerLine) = ("a", 1) }.data == [#"{"7":"8","tea":"milk"}"#])
        let named = try load(text) { ($0.type, $0.columns) = ("a", ["n", "item"]) }
        #expect(named.data == [#"{"n":"7","item":"tea"}"#, #"{"n":"8","item":"milk"}"#])
    }

    @Test func aTotalRowIsRefusedUntilItIsSettled() throws {
        let text = "type,user,sum\n a ,Zoë,1\nTotal:,,1\n"
        #expect(complaint { try load(text) }.contains("total"))
        #expect(try load(text) { $0.skipsTotal = true }.events.map(\.type) == ["a"])
        #expect(try load(text) { $0.skipsTotal = false }.events.map(\.type) == ["a", "Total:"])
    }

    @Test(arguments: [
        "Gesamtergebnis;;3", "Total général;;3", "Total (EUR);;3", "総計;;3", ";;3", "Total;;3\n;;\n",
        "North Total;;3\nGrand Total;;3",
    ])
    func totalsAreKnownInManyForms(end: String) throws {
        let text = "item;note;sum\ntea;a;1\nmilk;b;2\n" + end
        #expect(complaint { try load(text) { $0.type = "t" } }.contains("looks like a total"))
        #expect(try load(text) { ($0.type, $0.skipsTotal) = ("t", true) }.events.count == 2)
    }

    @Test func aRowAmongOthersIsNoTotal() throws {
        #expect(try load("title,n\nTotal Recall,1\nsum,2\n,3\nUp,4\n") { $0.type = "t" }.events.count == 4)
    }

    @Test func aHeaderWithUnnamedColumnsIsNotDroppedAsATitle() throws {
        let text = "name,town,,,\nAnn,Ulm,a,b,c\nBo,Rome,d,e,f\nCy,Oslo,g,h,i\n"
        #expect(complaint { try load(text) { $0.type = "t" } }.contains("may be a title"))
        #expect(try load(text) { ($0.type, $0.headerLine) = ("t", 1) }.events.count == 3)
    }

    @Test func aCommaInTheNameOfAColumnSplitsNothing() throws {
        #expect(
            try load("item;Prix, HT\ntea;1,5\nmilk;2,5\n") { $0.type = "t" }.data.first
                == #"{"item":"tea","Prix, HT":"1,5"}"#)
        let one = try load("Betrag (EUR, netto)\n19,99\n") { ($0.type, $0.format) = ("t", .csv) }
        #expect(one.data == [#"{"Betrag (EUR, netto)":"19,99"}"#])
    }

    @Test func twoSeparatorsThatFitAlikeAreRefused() throws {
        let text = "name,first;town\nLee,Ann;Leeds\nRay,Bob;York\n"
        #expect(complaint { try load(text) { $0.type = "a" } }.contains("could be split at"))
        let settled = try load(text) { ($0.type, $0.delimiter) = ("a", .character(";")) }
        #expect(settled.data.first == #"{"name,first":"Lee,Ann","town":"Leeds"}"#)
    }

    @Test func aQuoteSwallowsNoRowsOfATableWithTabs() throws {
        let text = "type\ttext\na\t\"so\nb\tit is\"\nc\tend\n"
        #expect(complaint { try load(text) }.contains("quotesCells"))
        #expect(try load(text) { $0.quotesCells = false }.events.map(\.type) == ["a", "b", "c"])
        #expect(try load(text) { $0.quotesCells = true }.events.map(\.type) == ["a", "c"])
    }

    @Test func cellsFillTheEnvelope() throws {
        let loaded = try load("type,id,time,tags,metadata,data\na,,2026-03-01,\"x, y\",\"{\"\"k\"\":1}\",\n")
        let expected =
            #"{"type":"a","stream":"default","time":"2026-03-01T00:00:00Z","tags":["x","y"],"metadata":{"k":1},"data":""}"#
        #expect(loaded.lines == [expected])
    }

    @Test(arguments: [
        ("a,1,2", "has 3 cells"), ("a", "has 1 cell"), ("a,\"1", "not closed"), ("a,\"1\"2", "twice"),
        (",1", "no type"),
    ])
    func aBadRowIsNamedWithItsLine(row: String, cause: String) {
        let message = complaint { try load("type,n\nok,\"two\nlines\"\n\(row)\nok,2\n") }
        #expect(message.hasPrefix("in, line 4: "))
        #expect(message.contains(cause))
    }

    @Test func aMissingColumnGetsASuggestion() {
        let message = complaint { try load("type,created\na,1\n") { $0.map[.time] = ["craeted"] } }
        #expect(message.hasSuffix("did you mean 'created'?"))
    }

    @Test func aRowThatHoldsTheWordTypeIsNoHeader() {
        #expect(complaint { try load("word,count\ntea,1\ntype,2\nmilk,3\n") }.contains("no column 'type'"))
    }

    @Test func jsonUnderAStrayLineIsNoTable() {
        let message = complaint { try load("starting up\n{\"a\":1}\n{\"a\":2}\n") { $0.type = "a" } }
        #expect(message.hasPrefix("in, line 1: expected an event"))
    }

    @Test func aHeaderMayLeaveItsFirstColumnUnnamed() throws {
        let loaded = try load(",visits\n0,11\n1,22\n") { $0.type = "t" }
        #expect(loaded.data == [#"{"column_1":"0","visits":"11"}"#, #"{"column_1":"1","visits":"22"}"#])
    }

    @Test func aSplitAtSingleBlanksIsRefusedUntilItIsSettled() throws {
        let text = "search term\nred shoes\n"
        #expect(complaint { try load(text) { $0.type = "t" } }.contains("delimiter = .none"))
        let whole = try load(text) { ($0.type, $0.delimiter) = ("t", .none) }
        #expect(whole.data == [#"{"search term":"red shoes"}"#] && whole.warnings.isEmpty)
        let split = try load(text) { ($0.type, $0.delimiter) = ("t", .character(" ")) }
        #expect(split.data == [#"{"search":"red","term":"shoes"}"#] && split.warnings.isEmpty)
    }

    @Test(arguments: [
        "<?xml version=\"1.0\"?>\n<log/>\n", "<log>\n<event a=\"1\"/>\n</log>\n",
        "level=info msg=warm\nlevel=warn msg=slow\n",
        "- type: a\n- type: b\n",
    ])
    func anotherFormIsRefused(text: String) {
        #expect(complaint { try load(text) { $0.type = "t" } }.contains("neither JSON nor a table"))
    }

    @Test func anEncodingIsNamedOrTheTextIsRefused() throws {
        let bytes = Array("type,text\nt,".utf8) + [0xC4, 0xE0]
        let named = try load(bytes: bytes, step: 1) { $0.encoding = "windows-1251" }
        #expect(named.data == [#"{"text":"Да"}"#] && named.warnings.isEmpty)
        #expect(complaint { try load(bytes: bytes) }.contains("LoadOptions.encoding"))
        #expect(complaint { try load(bytes: bytes) { $0.encoding = "klingon" } }.contains("no encoding"))
    }

    @Test func aMarkOutranksTheEncodingThatIsNamed() throws {
        #expect(try load("\u{FEFF}type,a\nt,Zoë") { $0.encoding = "windows-1252" }.data == [#"{"a":"Zoë"}"#])
    }
}
