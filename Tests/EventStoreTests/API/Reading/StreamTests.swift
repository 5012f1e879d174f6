import EventStore
import Testing

struct StreamTests {
    let log: EventLog

    init() throws { log = try TestLog().open() }

    @Test func aReceiptHasTheVersionThatItsEventGot() async throws {
        try await log.append(NewEvent.ticks(0..<5, stream: "other"))
        #expect(try await log.append(Posting.deposited(cents: 1), to: "a", id: "x").version == 1)
        #expect(try await log.append([Posting.withdrew(cents: 1), .withdrew(cents: 2)], to: "a").version == 3)
        #expect(try await log.append(Posting.deposited(cents: 1), to: "a", id: "x").version == 1)
    }

    @Test func aStreamCanBeExpectedToExist() async throws {
        let error = await storeError { try await log.append(Posting.withdrew(cents: 1), to: "a", expecting: .exists) }
        #expect(error?.kind == .conflict && error?.message.contains("to exist") == true)
        try await log.append(NewEvent.ticks(0..<2, stream: "a"))
        #expect(try await log.append(Posting.withdrew(cents: 1), to: "a", expecting: .exists).version == 3)
    }

    @Test func queriesKeepVersionsAndLeaveOutTypes() async throws {
        for _ in 0..<200 {
            try await log.append(NewEvent.ticks(0..<1, stream: "a") + [NewEvent(type: "b", stream: "b")])
        }
        #expect(try await log.positions(.stream("a").from(version: 3).through(version: 4)) == [5, 7])
        #expect(try await log.positions(.all.from(version: 200)) == [399, 400])
        #expect(try await log.positions(.all.excluding(types: "tick").limit(2)) == [2, 4])
        #expect(try await log.positions(.types("b").excluding(types: "b")) == [])
    }

    @Test func streamsAreListedInOrder() async throws {
        for stream in ["b-2", "a", "b-1", "b-2"] { try await log.append(NewEvent.ticks(0..<1, stream: stream)) }
        #expect(try await log.streams().map(\.name) == ["a", "b-1", "b-2"])
        #expect(try await log.streams(prefix: "b-").map { [$0.version, $0.position] } == [[1, 3], [2, 4]])
    }

    @Test func aTypedReadSkipsErasedAndUnknownEvents() async throws {
        try await log.append([NewEvent(Posting.deposited(cents: 1), stream: "a")] + NewEvent.ticks(0..<2))
        try await log.append([Posting.deposited(cents: 2), .withdrew(cents: 3)], to: "b")
        let found = try await log.read(Posting.self, matching: .all.after(1).limit(1)).reduce(into: []) {
            $0.append($1)
        }
        #expect(found.map(\.event) == [.deposited(cents: 2)] && found.map(\.record.position) == [4])
        var erased = try NewEvent(Posting.deposited(cents: 1), stream: "a")
        erased.isErased = true
        #expect(try RecordedEvent(erased).decodeIfKnown(Posting.self) == nil)
    }

    @Test func aDecisionWithAnIDIsMadeOnce() async throws {
        struct SoldOut: Error {}
        try await log.append(Posting.deposited(cents: 1), to: "a")
        let receipts = try await withThrowingTaskGroup { [log] group in
            for _ in 0..<8 {
                group.addTask {
                    try await log.decide(on: Balances(), id: "order-1") { balances in
                        guard balances.cents["a"] == 1 else { throw SoldOut() }
                        return [try NewEvent(Posting.withdrew(cents: 1), stream: "a")]
                    }
                }
            }
            return try await group.reduce(into: [Receipt]()) { $0.append($1) }
        }
        #expect(receipts.map(\.appended).sorted() == [0, 0, 0, 0, 0, 0, 0, 1])
        #expect(receipts.allSatisfy { $0.position == 2 && $0.version == 2 && $0.appended + $0.duplicates == 1 })
        #expect(await storeError { try await log.decide(on: Balances(), id: "") { _ in [] } }?.kind == .invalidInput)
    }

    @Test func aRecordForATestIsCheckedAsALogWould() async throws {
        let record = try RecordedEvent(
            NewEvent(Posting.withdrew(cents: 3), stream: "a", tags: ["b", "a"]), position: 7)
        #expect(record.position == 7 && record.tags == ["a", "b"] && record.id.count == 36)
        #expect(await storeError { _ = try RecordedEvent(NewEvent(type: "", stream: "a")) }?.kind == .invalidInput)
        #expect(
            await storeError { _ = try RecordedEvent(NewEvent.ticks(0..<1)[0], position: 0) }?.kind == .invalidInput)
    }

    @Test(arguments: [
        (
            #"--stream "a-*" --type "it\'s a" --type "b" --tag "x" --inputs"#,
            Query.tags("x").types("b", "it's a").streams(prefix: "a-").inputs()
        ),
        (#"--query [{"types":["a b"]},{"tags":["x"]}]"#, .any(of: [.init(tags: ["x"]), .init(types: ["a b"])])),
    ])
    func aCursorIsSharedWhicheverWayItsFilterIsSpelled(spelling: String, query: Query) async throws {
        try await log.append(NewEvent.ticks(0..<3))
        try log.store.save(Cursor(position: 2, filter: spelling), named: "c")
        #expect(try await log.consumer("c", of: query).position == 2)
        try await log.consumer("c", of: query).acknowledge(through: 3)
        #expect(try log.store.cursor(named: "c")?.position == 3)
        #expect(
            await storeError { _ = try await log.consumer("c", of: query.tags("y")).position }?.kind == .invalidInput)
    }
}
