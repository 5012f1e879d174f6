import EventBus
import EventStore
import Foundation

enum Shop: EntityEvent, Equatable {
    case place(order: Int)
    case placeMany(count: Int)
    case extend(order: Int, minutes: Int)
    case pay(order: Int)
    case expire(order: Int)
    case paid(order: Int)
    case paymentFailed(order: Int, reason: String)
    case placed(order: Int)
    case cancelled(order: Int)
    case counted(orders: Int)
    case lost(stream: String)

    static let streamPrefixes = ["order-"]

    var order: Int? {
        switch self {
        case .place(let order), .extend(let order, _), .pay(let order), .expire(let order), .paid(let order),
            .paymentFailed(let order, _), .placed(let order), .cancelled(let order):
            order
        case .placeMany, .counted, .lost: nil
        }
    }

    var eventStream: String? { if case .lost(let stream) = self { stream } else { order.map { "order-\($0)" } } }
    var eventTags: [String] { order.map { ["order:\($0)"] } ?? [] }
}

struct ChargeCard: DomainEvent, Equatable {
    let order: Int
}

struct Orders: SchedulingServer {
    /// Each order's stream, with the version of the last event in it that this server knows.
    var versions: [String: Int] = [:]
    var placed = 0

    mutating func apply(_ event: Shop, _ record: RecordedEvent) {
        versions[record.stream] = record.version
        if case .placed = event { placed += 1 }
    }

    func respond(to event: Shop, _ context: Context) -> [Shop] {
        switch event {
        case .place(let order): [.placed(order: order), .counted(orders: placed + 1)]
        case .placeMany(let count): (placed..<placed + count).map { .placed(order: $0) }
        case .expire(let order): [.cancelled(order: order)]
        default: []
        }
    }

    func work(after event: Shop, _ context: Context) -> [Work<Shop>] {
        switch event {
        case .placed(let order): [.timer("unpaid-\(order)", after: .minutes(15), send: .expire(order: order))]
        case .extend(let order, let minutes):
            [.timer("unpaid-\(order)", at: context.time + .minutes(minutes), send: .expire(order: order))]
        case .pay(let order): [.effect(ChargeCard(order: order))]
        case .paid(let order): [.cancelTimer("unpaid-\(order)")]
        default: []
        }
    }
}

extension Duration {
    static func minutes(_ count: Int) -> Duration { .seconds(60 * count) }
}

struct Declined: Error {}

func charging(
    _ charge: @escaping @Sendable (ChargeCard, EffectHandler.Attempt) async throws -> Void = { _, _ in }
) -> EffectHandler {
    EffectHandler(ChargeCard.self) { request, attempt in
        try await charge(request, attempt)
        return Shop.paid(order: request.order)
    } failure: { request, error in
        Shop.paymentFailed(order: request.order, reason: "\(type(of: error))")
    }
}

/// A log in a folder of its own, with a clock that the test moves.
final class Shopfront: Sendable {
    let clock = ManualClock()
    let diagnostics = Heard<String>()
    let path = URL.temporaryDirectory.appending(path: "shop-\(UUID())").path

    deinit {
        try? FileManager.default.removeItem(atPath: path)
        try? FileManager.default.removeItem(atPath: path + ".backup")
    }

    func log(at path: String? = nil) async throws -> EventLog {
        var options = EventLog.Options()
        options.clock = clock
        options.onDiagnostic = { [diagnostics] in
            if [.backgroundFailure, .failedAttempt, .warning].contains($0.kind) { diagnostics.add($0.message) }
        }
        return try await EventLog.open(at: path ?? self.path, options: options)
    }

    /// A bus on a handle of its own, as another process or a later launch has.
    func launch(_ server: any Server = Orders(), at path: String? = nil) async throws -> Bus {
        try await Bus(log(at: path), stream: "shop", servers: [server])
    }
}

extension Bus {
    /// The orders that events of one type are about, in the order of the log.
    func orders(_ type: String) throws -> [Int] {
        try log.store.view().events(.types(type)).compactMap { $0.data["order"]?.int }
    }

    func waitFor(_ count: Int, _ type: String) async throws {
        for try await _ in log.follow(.types(type).limit(count)) {}
    }
}
