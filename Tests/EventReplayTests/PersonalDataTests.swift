import EventBus
import EventReplay
import EventStore
import Testing

private enum Ride: DomainEvent {
    case request(Trip)
    case accepted(number: Int, rider: Personal<String>)
    case refused
    case cancel(number: Int)
    case cancelled
}

private struct Trip: Codable {
    enum Size: Int, Codable {
        case small = 1
        case large
    }

    var rider = Personal("Ann Lee", about: "rider:7")
    var isMember = Personal(true, about: "rider:7")
    var size = Personal(Size.large, about: "rider:7")
    var phone = 447_700_900_123
    var latitude = -51.50735
    var battery: UInt8 = 231
    var car = Size.large
    var seats = 37
    var tip = 0
}

private struct Dispatcher: Server {
    var numbers: [Int] = []
    var mostSeats = 0

    mutating func apply(_ event: Ride, _ record: RecordedEvent) {
        if case .accepted(let number, _) = event { numbers.append(number) }
        if case .request(let trip) = event { mostSeats = max(mostSeats, trip.seats) }
    }

    func respond(to event: Ride, _ context: Context) -> [Ride] {
        switch event {
        case .request(let trip) where trip.rider.value == "": [.refused]
        case .request(let trip): [.accepted(number: numbers.count + 500, rider: trip.rider)]
        case .cancel(let number): [numbers.contains(number) ? .cancelled : .refused]
        default: []
        }
    }
}

/// What replays and redactions make of personal values and numbers.
struct PersonalDataTests {
    private func bus(after inputs: Ride...) async throws -> Bus {
        let bus = try await Bus(.inMemory(), stream: "rides", servers: [Dispatcher()])
        for input in inputs { try await bus.send(input) }
        return bus
    }

    private func trips(in redaction: Redaction) throws -> [Trip] {
        try redaction.session.inputs().compactMap {
            if case .request(let trip) = try $0.decode(Ride.self) { trip } else { nil }
        }
    }

    @Test func aForgottenValueThatWasOnlyCopiedStillReplays() async throws {
        let bus = try await bus(after: .request(Trip()), .cancel(number: 500))
        try await bus.log.forget("rider:7")
        #expect(try await bus.recordedSession().replay(on: [Dispatcher()]).isVerified)
    }

    @Test func anAnswerThatRestedOnAForgottenValueIsNotComparedAndTheRestIs() async throws {
        let nameless = Trip(rider: Personal("", about: "rider:8"))
        let bus = try await bus(after: .request(nameless), .request(Trip()), .cancel(number: 501))
        try await bus.log.forget("rider:8")
        let replay = try await bus.recordedSession().replay(on: [Dispatcher()])
        #expect(replay.divergence == nil && replay.unchecked == 1 && replay.compared == 2)
        #expect(replay.state(of: Dispatcher.self).numbers == [500])
    }

    @Test func personalValuesGoEvenIfTheirFieldIsKept() async throws {
        let session = try await bus(after: .request(Trip())).recordedSession()
        let trip = try trips(in: session.redacted(on: [Dispatcher()], keeping: ["data"]))[0]
        #expect(trip.rider.value?.count == 8 && trip.isMember.value == nil && trip.size.value == nil)
        #expect(trip.phone == Trip().phone)
    }

    @Test func numbersAreDisguisedAlikeAsFarAsTheirTypesAllow() async throws {
        let session = try await bus(after: .request(Trip()), .request(Trip()), .cancel(number: 501)).recordedSession()
        let redaction = try session.redacted(on: [Dispatcher()])
        let trips = try trips(in: redaction)
        let trip = trips[0]
        #expect(trip.phone != Trip().phone && "\(trip.phone)".count == 12 && trip.phone == trips[1].phone)
        #expect(trip.latitude != Trip().latitude && (-100 ... -10).contains(trip.latitude))
        #expect(trip.battery != 231 && trip.seats != 37 && trip.car == .large && trip.tip == 0)
        #expect(redaction.firstChangedInput == nil && !redaction.kept.contains { $0.reason == .number })
    }

    @Test func onlyTheNumbersThatTheFailureNeedsStayAndAreListed() async throws {
        let session = try await bus(after: .request(Trip())).recordedSession()
        let redaction = try session.redacted(on: [Dispatcher()]) { $0.state(of: Dispatcher.self).mostSeats == 37 }
        let trip = try trips(in: redaction)[0]
        #expect(redaction.failureSurvived == true && trip.seats == 37 && trip.phone != Trip().phone)
        #expect(redaction.kept.filter { $0.reason == .number }.map(\.field) == ["data.seats"])

        let strict = try session.redacted(on: [Dispatcher()], replacing: ["seats"]) {
            $0.state(of: Dispatcher.self).mostSeats == 37
        }
        #expect(strict.failureSurvived == false)
    }
}
