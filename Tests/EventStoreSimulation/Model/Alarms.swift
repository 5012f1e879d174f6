import EventBus
import EventStore

enum Alarm: DomainEvent {
    case set(number: Int)
    case rang(number: Int)
}

/// An app with timers, in a store of its own. Whatever crashes, and whatever is pruned or retracted, each alarm that has
/// been set is either pending or has rung once.
struct Alarms: SchedulingServer {
    static var path: String { "/alarms" }
    static var stream: String { "alarms" }

    var set: [Int] = []
    var rung: [Int] = []

    mutating func apply(_ event: Alarm, _ record: RecordedEvent) {
        switch event {
        case .set(let number): set.append(number)
        case .rang(let number): rung.append(number)
        }
    }

    func respond(to event: Alarm, _ context: Context) -> [Alarm] { [] }

    func work(after event: Alarm, _ context: Context) -> [Work<Alarm>] {
        guard case .set(let number) = event else { return [] }
        return [.timer(String(number), after: .zero, send: .rang(number: number))]
    }

    static func bus(in process: SimulatedProcess) throws -> BlockingBus {
        let store = try process.openStore(at: path, segmentBytes: 600, joinsCluster: false)
        return BlockingBus(store, servers: try ServerSet([Alarms()], stream: stream))
    }

    /// - Parameter acknowledged: The alarms that surely have been set.
    static func check(_ bus: BlockingBus, has acknowledged: [Int], while isAlive: () -> Bool = { true }) throws {
        try bus.catchUp()
        guard isAlive() else { throw Death() }
        let state = bus.servers.server(Alarms.self) ?? Alarms()
        let pending = (bus.servers.ledger.all).compactMap { Int($0.id.key) }
        try require(Set(acknowledged).isSubset(of: state.set), "an alarm that was set has been forgotten")
        try require(
            (pending + state.rung).sorted() == state.set.sorted(),
            "of the alarms \(state.set), \(pending) are pending and \(state.rung) have rung")
    }
}
