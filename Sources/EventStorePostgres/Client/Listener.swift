import Dispatch
import EventStoreBase
import EventStoreLibpq

/// Hears one channel's notifications on a connection of its own, for as long as it is kept. Any may be lost.
final class Listener: Sendable {
    /// A short command has ended by then, and need not pay for a second connection.
    private static var firstDelay: Duration { .milliseconds(50) }
    private static var retryDelay: Duration { .seconds(1) }

    private let address: Address
    private let channel: String
    private let receive: @Sendable (String) -> Void
    private let source = Guarded<(any DispatchSourceRead)?>(nil)

    init(to channel: String, at address: Address, receive: @escaping @Sendable (String) -> Void) {
        self.address = address
        self.channel = channel
        self.receive = receive
        connect(after: Self.firstDelay)
    }

    deinit { source.withLock { $0?.cancel() } }

    private func connect(after delay: Duration) {
        Executor.start(after: delay) { [weak self] in
            do {
                try self?.connect()
            } catch {
                self?.connect(after: Self.retryDelay)
            }
        }
    }

    private func connect() throws {
        let connection = try Connection(to: address)
        try connection.run("LISTEN \"\(channel)\"", within: .seconds(2))
        source.withLock { source in
            // libpq closes its socket as soon as that fails, and Dispatch must not watch a closed one.
            let socket = es_libpq_copy_socket(connection.socket)
            guard socket >= 0 else { return }
            source = DispatchSource.makeReadSource(
                fileDescriptor: socket, queue: DispatchQueue(label: "EventStore.notices"))
            source?.setEventHandler { [weak self] in self?.read(connection) }
            source?.setCancelHandler { close(socket) }
            source?.activate()
        }
    }

    private func read(_ connection: Connection) {
        if let payloads = connection.notifications() { return payloads.forEach(receive) }
        source.withLock { $0.take()?.cancel() }
        connect(after: Self.retryDelay)
    }
}
