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
        private let dialer: Dialer
        private let api: StreamAPI
        private let state = Guarded(State())

        init(_ cluster: Cluster) {
            name = cluster.description
            settings = StreamSettings(name: cluster.address.name)
            dialer = Dialer(cluster)
            api = StreamAPI(for: settings, of: cluster, through: dialer)
        }

        var caution: String? {
            guard state.withLock({ $0.info })?.isFromOldServer == true else { return nil }
            return "\(name) runs on a nats-server older than 2.12, which can lose acknowledged commits when "
                + "nodes fail. Upgrade every node, and set sync_interval: always."
        }

        func lastSequence(creatingIfMissing: Bool, within limit: Duration) throws -> Int {
            let info = try api.info(creatingIfMissing: creatingIfMissing, within: limit)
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
        func fetch(_ sequences: ClosedRange<Int>, within limit: Duration) throws -> [[UInt8]] {
            let first = sequences.lowerBound
            var looksLeft = 5
            while true {
                let messages = try api.messages(sequences, within: limit)
                guard messages.isEmpty else { return messages }
                let info = try api.info(creatingIfMissing: false, within: limit)
                guard let last = info.lastSequence, last >= first else { throw Outage("it has no message \(first)") }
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

        func publish(_ message: Bytes, as sequence: Int, within limit: Duration) throws -> Publication {
            let header = Connection.Header(name: "Nats-Expected-Last-Sequence", value: String(sequence - 1))
            do {
                let reply = try dialer.using(within: limit) { connection in
                    try checkSize(message.count + header.wireSize, on: connection)
                    return try connection.request(
                        to: settings.commitSubject, body: message, header: header,
                        within: limit + .transfer(ofBytes: message.count))
                }
                return try publication(from: reply, as: sequence)
            } catch let silence as Silence {
                return .unanswered(silence.outage)
            }
        }

        func broadcast(_ notice: Notice) {
            dialer.current?.publish(
                "\(notice.writer) \(Int(notice.claim / .microseconds(1)))", to: settings.noticeSubject)
        }

        func listen(_ receive: @escaping @Sendable (Notice) -> Void) {
            dialer.subscribe(to: settings.noticeSubject) { text in
                let words = text.split(separator: " ")
                guard words.count >= 2, let writer = UInt64(words[0]), let claim = UInt32(words[1]) else { return }
                receive(Notice(writer: writer, claim: .microseconds(claim)))
            }
        }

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
