import EventFormats
import EventStore
import Testing
import TodologTodos

@Suite struct ImportTests {
    let app: App

    init() throws { app = try App() }

    @discardableResult
    private func load(_ bytes: some Sequence<UInt8>, now: Int = 99) throws -> TodoImport.Summary {
        try TodoImport(MemorySource(Array(bytes), name: "tasks")).run(on: app.bus, now: second(now))
    }

    private var todos: [Todo] {
        get throws { try app.bus.todos().all }
    }

    @Test func everyPartOfATodoTextLineFindsItsPlace() throws {
        let text = """
            \u{FEFF}(A) 2026-03-01 Call the bank +money due:2026-03-05\r
            x 2026-03-02 2026-03-01 Water plants pri:A\r
              \r
            x (B) 2026-03-02 Sweep created:2026-02-01
            xylophone lesson (A) 2026-03-01
            [ ] 2026-02-30 is no date
            x 2026-03-02
            """
        try load(text.utf8)
        let todos = try todos
        let titles = [
            "Call the bank +money due:2026-03-05", "Water plants", "Sweep", "xylophone lesson (A) 2026-03-01",
            "[ ] 2026-02-30 is no date", "x 2026-03-02",
        ]
        #expect(todos.map(\.title) == titles)
        #expect(todos.map { $0.priority == .high } == [true, true, false, false, false, false])
        #expect(todos.map { $0.completedAt != nil } == [false, true, true, false, false, true])
        #expect(todos[2].subtitle == "priority: B")
        #expect(todos[2].createdAt.description == "2026-02-01T00:00:00Z")
        #expect(todos[2].completedAt?.description == "2026-03-02T00:00:00Z")
    }

    @Test func importingAgainChangesNothingEvenAfterEdits() throws {
        let text = "Stretch\nStretch\nx Done, but when\n".utf8
        #expect(try load(text).imported == 3)
        try app.send(.delete(todos[0].id))
        let (before, end) = (try todos, try app.records.count)
        #expect(try load(text, now: 200).unchanged == 3)
        #expect(try todos == before)
        #expect(try app.records.count == end)
    }

    @Test func aTaskThatWasCompletedSinceUpdatesItsTodo() throws {
        try load("(A) Stretch\nRun".utf8)
        #expect(try load("Swim\nx 2026-03-02 Stretch\nRun".utf8).imported == 2)
        #expect(try todos.map { $0.completedAt != nil } == [true, false, false])
    }

    @Test func aWindowsFileNeedsItsEncoding() throws {
        let bytes: [UInt8] = [0x43, 0x61, 0x66, 0xE9, 0x20, 0x80]
        let error = #expect(throws: InputProblem.self) { try load(bytes) }
        #expect(error?.description.contains("not UTF-8") == true)
        _ = try TodoImport(MemorySource(bytes, name: "tasks"), encoding: "latin1").run(on: app.bus, now: second(9))
        #expect(try todos.map(\.title) == ["Café €"])
    }

    static let tasks = [
        #"{"id":1,"uuid":"u1","description":"Hire a hall","entry":"20260301T140000Z","priority":"H","status":"pending","#
            + #""project":"fair","tags":["town","cash"],"annotations":[{"entry":"20260302T090000Z","description":"Ask Jo"}]}"#,
        #"{"uuid":"u2","description":"Print flyers","status":"completed","end":"20260303T100000Z","priority":"M"}"#,
        #"{"uuid":"u3","description":"Rent a tent","status":"deleted","urgency":1.5}"#,
    ]

    @Test(arguments: [("[", ",\n", "]"), ("", "\n", "\n"), ("", ",\n", "")])
    func taskwarriorFormsReadAlike(start: String, separator: String, end: String) throws {
        try load((start + Self.tasks.joined(separator: separator) + end).utf8)
        let todos = try todos
        #expect(todos.map(\.id) == ["u1", "u2", "u3"])
        let rest = "annotations: Ask Jo (20260302T090000Z); project: fair; tags: town, cash"
        #expect(todos.map(\.subtitle) == [rest, "priority: M", ""])
        #expect(todos.map(\.priority) == [.high, .normal, .normal])
        #expect(todos[0].createdAt.description == "2026-03-01T14:00:00Z")
        #expect(todos.map(\.completedAt?.description) == [nil, "2026-03-03T10:00:00Z", nil])
        #expect(todos.map(\.deleted) == [false, false, true])
    }

    static let badFiles: [(String, String)] = [
        ("[{\"description\":\"a\"},\n{\"description\":\"b\"}", "tasks, line 2: the JSON ends"),
        ("{\"description\":\"a\"}\n{\"type\":\"tick\"}", "tasks, line 2: a Taskwarrior task needs"),
        ("{\"description\":\"a\",\"entry\":\"soon\"}", "\"entry\" must be a time"),
        ("TASKRC override: rc\n[{\"description\":\"a\"}]", "tasks, line 2: this is JSON, but"),
        ("Milk\nab\0\0", "tasks, line 2: this is not"),
        ("TYPE,CONTENT,PRIORITY\ntask,Milk,1", "looks like a Todoist export"),
        ("name;done\nMilk;no", "looks like a table"),
    ]

    @Test(arguments: badFiles) func aBadFileIsToldItsLineAndWritesNothing(text: String, cause: String) throws {
        let error = #expect(throws: (any Error).self) { try load(text.utf8) }
        #expect(error.map { "\($0)".contains(cause) } == true)
        #expect(try app.records.isEmpty)
    }

    @Test func aTaskFollowsItsLineBackAndForth() throws {
        let (open, done) = ("2026-03-01 Oil the gate", "x 2026-03-02 2026-03-01 Oil the gate")
        for line in [open, done, open, done, open] {
            #expect(try load(line.utf8).imported == 1)
            #expect(try load(line.utf8).imported == 0)
            #expect(try todos.map { $0.completedAt != nil } == [line == done])
        }
    }

    @Test func aRecurringTemplateIsNotOpenAndARawControlLoads() throws {
        let text = """
            [{"uuid":"a","description":"Rent","status":"recurring"},
            {"uuid":"b","description":"\u{1B}[1mRent","status":"pending","parent":"a"}]
            """
        try load(text.utf8)
        #expect(try todos.filter { !$0.deleted }.map(\.title) == ["\u{1B}[1mRent"])
    }
}
