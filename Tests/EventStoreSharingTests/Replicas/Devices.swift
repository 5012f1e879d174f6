import EventBus
import EventStore
import EventStoreConformance
import Foundation
import Synchronization
import Testing

enum Show: DomainEvent, Equatable {
    case asked(name: String)
    case sold(name: String, ticket: String)
    case soldOut(name: String)
    case returned(ticket: String)
    case remind
    case reminded
    case mail
    case mailed
}

struct Letter: DomainEvent {}

/// It has two seats.
struct BoxOffice: Server {
    var holders: [String: String] = [:]
    var reminders = 0

    mutating func apply(_ event: Show, _ record: RecordedEvent) {
        switch event {
        case .sold(let name, let ticket): holders[ticket] = name
        case .returned(let ticket): holders[ticket] = nil
        case .reminded: reminders += 1
        default: break
        }
    }

    func respond(to event: Show, _ context: Context) -> [Show] {
        guard case .asked(let name) = event else { return [] }
        return [holders.count < 2 ? .sold(name: name, ticket: context.newID()) : .soldOut(name: name)]
    }

    func work(after event: Show, _ context: Context) -> [Work<Show>] {
        event == .remind
            ? [.timer("reminder", after: .zero, send: .reminded)] : event == .mail ? [.effect(Letter())] : []
    }
}

/// Replicas of one log in memory, in a folder that goes with this.
final class Devices: Sendable {
    let server = InMemoryServer()
    let folder = NSTemporaryDirectory() + "devices-\(UUID())"
    let diagnostics = Mutex<[Diagnostic.Kind]>([])
    private let key: EncryptionKey?

    init(key: EncryptionKey? = nil) { self.key = key }

    deinit { try? FileManager.default.removeItem(atPath: folder) }

    var options: EventLog.Options {
        var options = EventLog.Options()
        options.key = key
        options.onDiagnostic = { [weak self] diagnostic in self?.diagnostics.withLock { $0.append(diagnostic.kind) } }
        return options
    }

    var sharing: Sharing { Sharing(server.connect(), timeout: .milliseconds(200)) }

    func open(_ name: String) async throws -> EventLog {
        try await EventLog.open(at: "\(folder)/\(name)", replicaOf: sharing, options: options)
    }

    /// A machine that writes to the shared log directly.
    func hub() async throws -> EventLog {
        try await EventLog.open(at: "\(folder)/hub", sharing: sharing, options: options)
    }

    func files(of name: String, hold text: String) throws -> Bool {
        try FileManager.default.subpathsOfDirectory(atPath: "\(folder)/\(name)").contains { path in
            FileManager.default.contents(atPath: "\(folder)/\(name)/\(path)")?.firstRange(of: Data(text.utf8)) != nil
        }
    }
}

extension EventLog {
    func bus() async throws -> Bus { try await Bus(self, stream: "show", servers: [BoxOffice()]) }

    @discardableResult func add(
        _ id: String, to stream: String = "notes", data: JSON = [:], if conditions: Condition...
    ) async throws -> Receipt {
        try await append([NewEvent(type: "noted", stream: stream, data: data, id: id)], if: conditions)
    }

    func ids(_ query: Query = .all) async throws -> [String] { try await withView { try $0.events(query).map(\.id) } }
}

func kind(of work: () async throws -> Void) async -> EventStoreError.Kind? {
    do {
        try await work()
        return nil
    } catch {
        return (error as? EventStoreError)?.kind
    }
}
