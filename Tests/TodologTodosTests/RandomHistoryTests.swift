import EventBus
import EventStore
import EventStoreTestSupport
import Testing
import TodologTodos

@Suite struct RandomHistoryTests {
    @Test(arguments: 1...8 as ClosedRange<UInt64>) func twoWritersARebuildAndAReplayAgreeWithTheModel(seed: UInt64)
        throws
    {
        var random = SeededGenerator(seed: seed)
        var model = SimpleModel()
        let store = Store.inMemory()
        let buses = [try TodoBus(store), try TodoBus(store)]
        for step in 0..<60 {
            let (batch, bus, refusedBefore) = (EventBatch(), random.pick(buses), model.refused)
            for _ in 0...random.next() % 6 {
                let request = random.request()
                try batch.append(NewEvent(request, stream: TodoApp.stream, time: second(step / 4)))
                model.take(request, at: second(step / 4))
            }
            let refusals = try bus.append(batch, inputs: Array(0..<batch.count)).refusals
            try #require(refusals.count == model.refused - refusedBefore)
            try #require(bus.todos().list() == model.list)
            bus.finish()
        }
        let view = try store.view()
        #expect(try TodoApp.todos(in: view).all == model.todos)
        #expect(try TodoStatistics(in: view).refused == model.refused)
        try checkReplay(of: view.events(.all), against: model)
    }

    /// Replays the inputs, moving the servers through a snapshot or their JSON now and then.
    private func checkReplay(of records: [RecordedEvent], against model: SimpleModel) throws {
        var servers = try TodoApp.serverSet()
        var replayed: [RecordedEvent] = []
        var screen = TodoListViewModel()
        for input in records where input.role == .input {
            for message in try servers.run(input, lastVersion: { _ in 0 }) {
                replayed.append(message.record)
                if case .responseTodoViewModel(.success(let row)) = try message.value(as: TodoEvent.self) {
                    screen.take(row)
                }
            }
            let copy = try TodoApp.serverSet()
            var snapshot = ByteBuffer()
            try servers.pack(into: &snapshot)
            if input.position % 20 == 0 { try copy.restore(servers.states()) } else { try copy.unpack(snapshot.bytes) }
            if input.position % 5 == 0 { servers = copy }
        }
        #expect(replayed.map { "\($0.id) \($0.tags) \($0.data)" } == records.map { "\($0.id) \($0.tags) \($0.data)" })
        #expect(servers.todos.all == model.todos)
        #expect(screen.rows.map(\.createdAt) == model.list.map(\.createdAt))
        #expect(screen.rows.sorted { $0.id < $1.id } == model.list.map { TodoViewModel($0) }.sorted { $0.id < $1.id })
    }

    @Test func theTwoServersTablesAreStoredOnce() throws {
        let servers = try TodoApp.serverSet()
        let app = try App(TodoChange(id: "a", title: String(repeating: "x", count: 1000)))
        for record in try app.records { try servers.apply(record) }
        var snapshot = ByteBuffer()
        try servers.pack(into: &snapshot)
        let bytes = snapshot.count
        #expect((1000..<1200).contains(bytes))
    }
}
