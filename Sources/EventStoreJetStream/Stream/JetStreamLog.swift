#if JetStream
    import EventStore
    import EventStoreBase
    import EventStorePlatform

    /// A shared log in one JetStream stream.
    final class JetStreamLog: SharedLog {
        private struct State {
            /// The latest that passed the checks.
            var info: StreamInfo?
            /// Whether the server has shown that it is no part of a cluster, though it names one.
            var isStandalone = false
        }

        let name: String
        private let settings: StreamSettings
        private let acceptsOldServers: Bool
        private let dialer: Dialer
        private let api: StreamAPI
        private let state = Guarded(State())

        init(_ cluster: Cluster) {
            name = cluster.description
            settings = StreamSettings(name: cluster.address.name)
            acceptsOldServers = cluster.address.acceptsOldServers
            dialer = Dialer(cluster)
            api = StreamAPI(for: settings, of: cluster, through: dialer)
        }

        var caution: String? {
            guard let laggard = state.withLock({ $0.info })?.laggards.first else { return nil }
            return
                "The replica of \(name) on \(laggard) is not current. Until it is, start no other node with an empty "
                + "store_dir, which could lose acknowledged commits."
        }

        func lastSequence(creatingIfMissing: Bool, within limit: Duration) throws -> Int {
            let info = try api.info(creatingIfMissing: creatingIfMissing, within: limit)
            guard acceptsOldServers || !info.isFromOldServer else {
                throw EventStoreError(
                    .invalidInput,
                    "\(name) runs on a nats-server older than 2.12, which can lose acknowledged commits when nodes fail. "
                        + "Upgrade every node. To take that risk, end the address in \(Address.oldServersSuffix).")
            }
            let hazards = settings.hazards(in: info, couldReplicate: try couldReplicate(info, within: limit))
            guard hazards.isEmpty else {
                throw EventStoreError(
                    .invalidInput,
                    "The stream of \(name) could lose events: \(hazards.joined(separator: "; ")). "
                        + "Change its settings, or choose another name.")
            }
            guard !info.hasGaps else {
                throw EventStoreError(
                    .invalidInput, "Messages have been removed from the stream of \(name). \(info.adviceOnLoss)")
            }
            guard let last = info.lastSequence else { throw Outage("its stream's info has no last_seq") }
            state.withLock { $0.info = info }
            return last
        }

        /// A server that finds a message damaged on its disk says only that there is no such message. So does a leader
        /// that has just been replaced, of the messages since then. It is a loss once it has stayed missing for a
        /// second, below the end that a leader with a majority reports.
        func fetch(from first: Int, count: Int, within limit: Duration) throws -> [StoredMessage] {
            var looksLeft = 5
            while true {
                let messages = try api.messages(first...first + count - 1, within: limit)
                guard messages.isEmpty else { return zip(first..., messages).map(StoredMessage.init) }
                let info = try api.info(creatingIfMissing: false, within: limit)
                guard let last = info.lastSequence, last >= first else { return [] }
                looksLeft -= 1
                guard looksLeft > 0 else {
                    throw EventStoreError(
                        .damaged,
                        "Message \(first) of \(name) is missing, though the stream goes on to \(last), so a server's "
                            + "files are damaged. \(info.adviceOnLoss)")
                }
                es_sleep(250_000)
            }
        }

        func publish(_ message: StoredMessage, within limit: Duration) throws -> Publication {
            let header = Connection.Header(name: "Nats-Expected-Last-Sequence", value: String(message.sequence - 1))
            do {
                let reply = try dialer.using(within: limit) { connection in
                    try checkSize(message.bytes.count + header.wireSize, on: connection)
                    return try message.bytes.withUnsafeBytes { body in
                        try connection.request(
                            to: settings.commitSubject, body: body, header: header,
                            within: limit + .transfer(ofBytes: body.count))
                    }
                }
                return try publication(from: reply, as: message.sequence)
            } catch let silence as Silence {
                return .unanswered(silence.outage)
            }
        }

        func broadcast(_ notice: Notice) { dialer.current?.publish(notice.text, to: settings.noticeSubject) }

        func listen(_ receive: @escaping @Sendable (Notice) -> Void) {
            dialer.subscribe(to: settings.noticeSubject) { Notice(text: $0).map(receive) }
        }

        func close() { dialer.hangUp() }

        /// Whether the stream has, or could have, replicas on other nodes.
        private func couldReplicate(_ info: StreamInfo, within limit: Duration) throws -> Bool {
            guard info.replicas == 1 else { return true }
            guard info.namesCluster, !state.withLock({ $0.isStandalone }) else { return false }
            let isStandalone = try api.isStandalone(within: limit)
            state.withLock { $0.isStandalone = isStandalone }
            return !isStandalone
        }

        private func publication(from reply: [UInt8], as sequence: Int) throws -> Publication {
            let answer = try? Answer(reply)
            guard let failure = answer?.failure else {
                let isOurs = answer?.body["seq"]?.int == sequence && answer?.body["stream"]?.string == settings.name
                return isOurs ? .stored : .unanswered(Outage("the answer did not acknowledge message \(sequence)"))
            }
            if failure.code == .wrongLastSequence || failure.code == .placeIsContested { return .outOfTurn }
            // Every replica turns a message down at a limit. A failure to store it may be the leader's alone.
            let isAtLimit = failure.code == .storeFailed && failure.reason.hasPrefix("maximum")
            guard failure.isFinal || isAtLimit else { return .unanswered(Outage(failure.reason)) }
            throw EventStoreError(
                failure.code == .messageTooLarge ? .invalidInput : .unavailable,
                "\(name) refused the commit: \(failure.reason). Nothing was written.")
        }

        private func checkSize(_ size: Int, on connection: Connection) throws {
            let limit = MessageLimit.tightest(
                maxPayload: connection.maximumPayload, maxMessageSize: state.withLock { $0.info }?.maxMessageSize)
            guard let objection = limit.objection(toSize: size) else { return }
            throw EventStoreError(.invalidInput, objection, remedy: .smallerCommits)
        }
    }
#endif
