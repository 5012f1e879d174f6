import EventBus
import EventStore
import EventStoreTestSupport
import Testing
import TodologTodos

/// The todo app's own servers are pruned, erased and retracted, and must agree with the model throughout.
struct RandomRemovalTests {
    /// A request, and the positions of its cascade.
    private struct Sent {
        let request: TodoEvent
        let time: Timestamp
        let positions: ClosedRange<Int>
    }

    private struct World {
        let files = MemoryFileSystem()
        var random: SeededGenerator
        /// The requests that still count. Pruning takes none away.
        var history: [Sent] = []
        var done: Set<String> = []

        var model: SimpleModel { history.reduce(into: SimpleModel()) { $0.take($1.request, at: $1.time) } }

        func open() throws -> Store {
            var options = Store.Options(segmentBytes: 8000)
            options.files = files
            options.onDiagnostic = { _ in }
            return try Store.open(at: "/todos", options: options)
        }

        mutating func send(through bus: TodoBus, at time: Timestamp) throws {
            let request = random.request()
            let first = try open().view().position + 1
            let batch = try EventBatch([NewEvent(request, stream: TodoApp.stream, time: time)])
            let last = try bus.append(batch, inputs: [0]).receipt.position
            history.append(Sent(request: request, time: time, positions: first...last))
        }

        mutating func prune() throws {
            let last = try Int.random(in: 0...open().view().position, using: &random)
            let pruning = try open().prune(PruneRequest(.through(last), keeping: TodoApp.keptStates()))
            if pruning.pruned > 0 { done.insert("prune") }
        }

        mutating func erase() throws {
            guard !history.isEmpty, let id = random.pick(history).request.todoID else { return }
            let target = EraseTarget.tag(TodoApp.tag(for: id))
            let erasure = try open().erase(target, includingCascades: true, amending: TodoApp.amendments(for: target))
            history.removeAll { $0.request.todoID == id }
            done.insert(erasure.reachedPruned ? "erase of a base state" : "erase")
        }

        /// Takes back the last few requests, as one does with a bad load.
        mutating func retract() throws {
            let view = try open().view()
            let first = try view.firstPosition
            let going = history.suffix(random.pick([1, 2, 5])).filter { $0.positions.lowerBound >= first }
            guard let start = going.first?.positions.lowerBound else { return }
            try open().retract(start...view.position)
            history.removeLast(going.count)
            done.insert("retraction")
        }
    }

    @Test(arguments: 1...8 as ClosedRange<UInt64>) func openBusesAndNewOnesAgreeWithTheModel(seed: UInt64) throws {
        var world = World(random: SeededGenerator(seed: seed))
        let buses = [try TodoBus(world.open()), try TodoBus(world.open())]
        for step in 0..<120 {
            let bus = world.random.pick(buses)
            switch world.random.next() % 12 {
            case 0: try world.prune()
            case 1, 2: try world.erase()
            case 3: try world.retract()
            case 4: try world.open().compact()
            default: for _ in 0..<3 { try world.send(through: bus, at: second(step)) }
            }
            let model = world.model
            try #require(bus.todos().list() == model.list, "step \(step)")
            try #require(TodoApp.todos(in: world.open().view()).all == model.todos, "step \(step)")
            bus.finish()
        }
        #expect(world.done == ["prune", "erase", "erase of a base state", "retraction"])
        #expect(try world.open().verify().damage == [])

        // The other server has a table of its own, which only its answer shows.
        guard case .responseTodoViewModels(let answer) = try buses[0].send(.requestTodoViewModels).last else {
            Issue.record("the list was not answered")
            return
        }
        #expect(answer.items == world.model.list.map { TodoViewModel($0) })
    }
}
