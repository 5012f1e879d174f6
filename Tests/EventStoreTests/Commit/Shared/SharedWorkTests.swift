import EventBus
import EventStore
import Testing

private enum Mail: DomainEvent {
    case write(number: Int)
    case remind(number: Int)
    case sent(number: Int)
    case bounced
}

private struct Post: DomainEvent {
    let number: Int
}

private struct Mailer: SchedulingServer {
    mutating func apply(_ event: Mail, _ record: RecordedEvent) {}

    func respond(to event: Mail, _ context: Context) -> [Mail] { [] }

    func work(after event: Mail, _ context: Context) -> [Work<Mail>] {
        switch event {
        case .write(let number): [.timer("\(number)", after: .zero, send: .remind(number: number))]
        case .remind(let number): [.effect(Post(number: number))]
        default: []
        }
    }
}

@Suite(.timeLimit(.minutes(10)))
struct SharedWorkTests {
    let cluster = FakeCluster()
    let posting = EffectHandler(Post.self) { post, _ in
        Mail.sent(number: post.number)
    } failure: { _, _ in
        Mail.bounced
    }

    private func machine() async throws -> Bus { try await Bus(cluster.open(), stream: "mail", servers: [Mailer()]) }

    private func numbers(_ type: String, on bus: Bus) throws -> [Int] {
        try bus.log.store.view().events(.types(type)).compactMap { $0.data["number"]?.int }.sorted()
    }

    @Test func machinesThatRaceAndLoseMessagesDoEachPieceOfWorkOnce() async throws {
        let buses = [try await machine(), try await machine(), try await machine()]
        for number in 0..<30 { try await buses[number % 3].send(Mail.write(number: number)) }
        cluster[\.fates] = (0..<40).map { [.answerLost, .delivered, .requestLost, .delayed][$0 % 4] }
        try await withThrowingDiscardingTaskGroup { group in
            for bus in buses { group.addTask { try await bus.runDueWork(effects: [posting]) } }
        }
        #expect(try numbers("remind", on: buses[0]) == Array(0..<30))
        #expect(try numbers("sent", on: buses[0]) == Array(0..<30))
    }

    @Test func aWaitingMachineDoesWhatAnotherAsksFor() async throws {
        let (worker, sender) = (try await machine(), try await machine())
        let working = Task { try await worker.runWork(effects: [posting]) }
        try await sender.send(Mail.write(number: 7))
        for try await _ in sender.log.follow(.types("sent").limit(1)) {}
        working.cancel()
        try await working.value
        #expect(try numbers("sent", on: sender) == [7])
    }
}
