#if JetStream
    import EventStore
    import EventStoreBase

    /// The requests of JetStream's API for one stream. Each call is one attempt, and is safe to repeat.
    ///
    /// It speaks JSON over plain requests. The client's own wrappers fetch one message for each round trip, and hide the
    /// settings of servers newer than they are.
    final class StreamAPI: Sendable {
        /// Half of what a server lets wait for one client, by default, before it hangs up: its `max_pending`.
        private static var bytesInFlight: Int { 32 << 20 }

        private let cluster: Cluster
        private let settings: StreamSettings
        private let dialer: Dialer
        /// The most messages to ask for at once. It falls to one after a failure, and doubles after a success.
        private let window = Guarded(bytesInFlight)

        init(for settings: StreamSettings, of cluster: Cluster, through dialer: Dialer) {
            self.cluster = cluster
            self.settings = settings
            self.dialer = dialer
        }

        /// The word of a leader that has a majority.
        func info(creatingIfMissing: Bool, within limit: Duration) throws -> StreamInfo {
            var answer = try ask("INFO", within: limit)
            if creatingIfMissing, answer.failure?.code == .streamNotFound {
                try create(within: limit)
                answer = try ask("INFO", within: limit)
            }
            let info = StreamInfo(try body(of: answer))
            try info.requireMajority()
            return info
        }

        /// Whether JetStream runs on one server alone. The stream must exist, so that asking for it changes nothing.
        func isStandalone(within limit: Duration) throws -> Bool {
            let answer = try askToCreate(replicas: 3, within: limit)
            if answer.failure?.code == .notClustered { return true }
            if let failure = answer.failure, !failure.isFinal { throw Outage(failure.reason) }
            return false
        }

        /// Some of these messages, from the first on. None if the server says that it does not have the first.
        func messages(_ sequences: ClosedRange<Int>, within limit: Duration) throws -> [[UInt8]] {
            let replies = try getSeveral(sequences, within: limit) ?? [getLarge(sequences.lowerBound, within: limit)]
            var messages: [[UInt8]] = []
            for (reply, sequence) in zip(replies, sequences) {
                let answer = try Answer(reply)
                if answer.failure?.code == .noSuchMessage { break }
                let message = try body(of: answer, about: " for message \(sequence)")["message"]
                guard message?["seq"]?.int == sequence, let bytes = decodeBase64(message?["data"]?.string ?? "")
                else { throw Outage("it gave a malformed answer for message \(sequence)") }
                messages.append(bytes)
            }
            return messages
        }

        /// Nil if the answers did not come.
        private func getSeveral(_ sequences: ClosedRange<Int>, within limit: Duration) throws -> [[UInt8]]? {
            do {
                let replies = try dialer.using(within: limit) { connection in
                    let count = min(window.withLock { $0 }, max(Self.bytesInFlight / connection.maximumPayload, 1))
                    return try get(sequences.prefix(count), on: connection, waitingForEach: limit)
                }
                window.withLock { $0 = min($0 * 2, Self.bytesInFlight) }
                return replies
            } catch is Silence {
                window.withLock { $0 = 1 }
                return nil
            }
        }

        /// A message's size is not known before it comes. If a stream is well and yet a fetch fails, the messages were
        /// too large to come together or in time. So this asks for one alone, and waits as long as the largest takes.
        private func getLarge(_ sequence: Int, within limit: Duration) throws -> [UInt8] {
            _ = try info(creatingIfMissing: false, within: limit)
            return try dialer.reading(within: limit) { connection in
                let wait = limit + .transfer(ofBytes: min(connection.maximumPayload, Self.bytesInFlight))
                do {
                    return try get([sequence], on: connection, waitingForEach: wait)[0]
                } catch let silence as Silence where !connection.isOpen {
                    let guess = "if that goes on, message \(sequence) needs a higher max_pending on the servers"
                    throw Outage("\(silence.outage.reason) (\(guess))")
                }
            }
        }

        private func get(_ sequences: some Sequence<Int>, on connection: Connection, waitingForEach limit: Duration)
            throws -> [[UInt8]]
        {
            let bodies = sequences.map { #"{"seq":\#($0)}"# }
            return try connection.requests(to: subject("MSG.GET"), bodies: bodies, waitingForEach: limit)
        }

        /// With a node down, a cluster of three has no room for three replicas. That must not pass for a smaller one.
        private func create(within limit: Duration) throws {
            var answer = try askToCreate(replicas: 3, within: limit)
            if answer.failure?.code == .notClustered {
                answer = try askToCreate(replicas: 1, within: limit)
            } else if let failure = answer.failure, failure.code == .noPeers {
                guard cluster.address.nodes.count == 2, !failure.reason.contains("offline") else {
                    throw Outage("its stream needs three nodes to be created (\(failure.reason))")
                }
                answer = try askToCreate(replicas: 2, within: limit)
            }
            if answer.failure?.code != .streamExists { _ = try body(of: answer) }
        }

        private func askToCreate(replicas: Int, within limit: Duration) throws -> Answer {
            try ask("CREATE", settings.configuration(replicas: replicas).description, within: limit)
        }

        private func ask(_ verb: String, _ body: String = "", within limit: Duration) throws -> Answer {
            try Answer(
                dialer.reading(within: limit) {
                    try $0.requests(to: subject(verb), bodies: [body], waitingForEach: limit)
                }[0])
        }

        private func body(of answer: Answer, about topic: String = "") throws -> JSON {
            guard let failure = answer.failure else { return answer.body }
            if failure.code == .streamNotFound { throw Outage("it has no stream named \(settings.name)") }
            guard failure.isFinal || failure.code == .notEnabled || failure.code == .notEnabledForAccount else {
                throw Outage(failure.reason + topic)
            }
            throw EventStoreError(.unavailable, "\(cluster) refused a request: \(failure.reason).")
        }

        private func subject(_ verb: String) -> String { "$JS.API.STREAM.\(verb).\(settings.name)" }
    }
#endif
