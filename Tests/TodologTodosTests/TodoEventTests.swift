import EventBus
import EventStore
import Testing
import TodologTodos

@Suite struct TodoEventTests {
    @Test func directCodingAgreesWithCodableForAllFourteenTypes() throws {
        let app = try App()
        let requests: [TodoEvent] = [
            .requestWriteTodo(TodoChange(id: "a{", title: "\"é\\\n😀", subtitle: "{", completedAt: .some(nil))),
            .toggle("a{"), .toggle("x"), .open("a{"), .requestNewTodoDetailViewModel, .requestTodoViewModels,
            .requestUpdateDetailViewModel(TodoDetailUpdate(id: "a{", priority: .high, completed: false)), .delete("a{"),
        ]
        let events = try requests + requests.flatMap { try app.bus.send($0) }
        #expect(Set(events.map(\.kind)).count == 14)
        for event in events {
            let direct = NewEvent(type: event.eventName, stream: "todos", data: event.eventData())
            let coded = try NewEvent(event, stream: "todos")
            #expect(direct.type == coded.type)
            #expect(try direct.data.bytes == JSON(parsing: coded.data.description).bytes)
            let record = RecordedEvent(direct, position: 1, version: 1, recorded: second(1))
            #expect(try record.decode(TodoEvent.self) == event)
            #expect(try TodoEvent(eventName: record.type, data: record.data) == event)
        }
    }

    static let badInputs: [(TodoEvent.Kind, String, String)] = [
        (.responseTodo, "{}", "is a response"),
        (.requestWriteTodo, "[]", "must be an object"),
        (.requestWriteTodo, "null", "must be an object"),
        (.requestWriteTodo, #"{"title":5}"#, "data.title must be a string, not 5"),
        (.requestWriteTodo, #"{"titel":"a"}"#, "did you mean title?"),
        (.requestWriteTodo, #"{"priority":"urgent"}"#, "data.priority"),
        (.requestWriteTodo, #"{"completedAt":"soon"}"#, "data.completedAt must be a time"),
        (.requestWriteTodo, #"{"id":"\#(String(repeating: "x", count: 1020))"}"#, "data.id is over"),
        (.requestDeleteTodoViewModel, "{}", "data.id is missing"),
        (.requestUpdateDetailViewModel, #"{"id":"a","completed":"yes"}"#, "true or false"),
        (.requestReadTodos, #"{"id":"a"}"#, "takes no data"),
    ]

    @Test(arguments: badInputs) func aBadInputIsToldItsCause(kind: TodoEvent.Kind, data: String, cause: String) {
        let error = #expect(throws: EventStoreError.self) {
            try data.withBytes { try TodoEvent.checkInput(kind, data: $0) }
        }
        #expect(error?.message.contains(cause) == true)
    }

    @Test func copiedCascadesSetOffNothingButChangeTheTodos() throws {
        let source = try App(TodoChange(id: "a", title: "Milk"))
        let copies = try source.records.map { NewEvent(copying: $0) }
        let own = [
            NewEvent(type: "RequestWriteTodo", stream: "other", data: ["title": "Plain"]),
            try NewEvent(TodoEvent.toggle("a"), stream: "todos"),
            try NewEvent(TodoEvent.toggle("x"), stream: "todos"),
        ]
        let app = try App()
        let (receipt, refusals) = try app.bus.append(EventBatch(copies + own), inputs: [4, 5])
        #expect([receipt.appended, receipt.position] == [4, 12])
        #expect(refusals.map(\.index) == [5])
        #expect(try app.bus.todos().all.map { $0.completedAt != nil } == [true])
        let retry = try app.bus.append(EventBatch(copies), inputs: []).receipt
        #expect([retry.appended, retry.duplicates, retry.position] == [0, 1, 12])
    }

    @Test func aCopiedResponseThatDoesNotDecodeIsNeverStored() throws {
        let app = try App()
        let batch = try EventBatch([NewEvent(type: "ResponseTodo", stream: "todos", data: ["id": 5])])
        #expect(throws: EventStoreError.self) { try app.bus.append(batch, inputs: []) }
        #expect(try app.records.isEmpty)
    }
}
