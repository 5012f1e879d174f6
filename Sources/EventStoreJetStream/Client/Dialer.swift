#if JetStream
    import EventStore

    /// Keeps one connection to a cluster, and moves on to the next node when it fails.
    ///
    /// The client's own reconnection is off. It would hold a message back and send it later, unasked, and it would stay
    /// with a frozen node for minutes.
    final class Dialer: Sendable {
        private struct State {
            var connection: Connection?
            var nextNode: Int
            /// By the node's index. A node gets no second handshake while one is stuck.
            var handshakes: [Int: Handshake] = [:]
            var subscription: (subject: String, receive: @Sendable (String) -> Void)?
        }

        private let cluster: Cluster
        private let state: Guarded<State>

        init(_ cluster: Cluster) {
            self.cluster = cluster
            state = Guarded(State(nextNode: Int.random(in: cluster.address.nodes.indices)))
        }

        var current: Connection? { state.withLock { $0.connection } }

        func hangUp() { state.withLock { $0.connection = nil } }

        /// Applies to every connection from now on.
        func subscribe(to subject: String, _ receive: @escaping @Sendable (String) -> Void) {
            state.withLock { $0.subscription = (subject, receive) }
        }

        /// Runs `body` on an open connection, which is given up if a request on it meets `Silence`.
        func using<Result>(within limit: Duration, _ body: (Connection) throws -> Result) throws -> Result {
            let connection = try state.withLock { state in
                if let open = state.connection, open.isOpen { return open }
                let opened = try dial(&state, within: limit)
                state.connection = opened
                return opened
            }
            do {
                return try body(connection)
            } catch let silence as Silence {
                state.withLock { if $0.connection === connection { $0.connection = nil } }
                throw silence
            }
        }

        /// The same for requests that are safe to repeat, whose silence is one more outage.
        func reading<Result>(within limit: Duration, _ body: (Connection) throws -> Result) throws -> Result {
            do {
                return try using(within: limit, body)
            } catch let silence as Silence {
                throw silence.outage
            }
        }

        private func connect(to index: Int, _ state: inout State, within limit: Duration) throws -> Connection {
            let node = cluster.address.nodes[index]
            // One that was given up on may have ended long ago, so its result is of no use.
            if state.handshakes[index]?.result() != nil { state.handshakes[index] = nil }
            let handshake = state.handshakes[index] ?? Handshake(with: node, of: cluster, within: limit)
            guard let result = handshake.result() else {
                state.handshakes[index] = handshake
                throw Connection.Failure(reason: "\(node) does not answer the login", isRefusal: false)
            }
            return try result.get()
        }

        private func dial(_ state: inout State, within limit: Duration) throws -> Connection {
            let nodes = cluster.address.nodes
            let end = ContinuousClock.now + limit
            var failures: [Connection.Failure] = []
            while failures.count < nodes.count, failures.isEmpty || .now < end {
                let index = state.nextNode
                state.nextNode = (state.nextNode + 1) % nodes.count
                do {
                    let connection = try connect(to: index, &state, within: limit)
                    if let (subject, receive) = state.subscription { try connection.subscribe(to: subject, receive) }
                    return connection
                } catch let failure as Connection.Failure {
                    failures.append(failure)
                }
            }
            // One node that breaks off a handshake may only be shutting down.
            guard failures.count(where: \.isRefusal) == nodes.count else {
                throw Outage(failures.map(\.reason).joined(separator: "; "))
            }
            throw EventStoreError(.unavailable, "Cannot connect to \(cluster): \(failures[0].reason).")
        }
    }
#endif
