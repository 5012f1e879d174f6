#if JetStream
    import EventStoreNATS
    import EventStoreBase
    import EventStore

    /// A request may have been sent, and no answer came.
    struct Silence: Error {
        let outage: Outage
    }

    /// One connection to one node, through the NATS C client. It closes with its last reference.
    ///
    /// Sendable because the client's connections are thread-safe, and `subscription` is set before it is shared.
    final class Connection: @unchecked Sendable {
        /// Why there is no connection.
        struct Failure: Error {
            let reason: String
            /// Whether a login or a certificate was turned down, which another attempt will not change.
            let isRefusal: Bool
        }

        struct Header {
            let name, value: String

            /// What it adds to a message's size, as servers count it.
            var wireSize: Int { "NATS/1.0\r\n\(name): \(value)\r\n\r\n".utf8.count }
        }

        private final class Receiver {
            let receive: @Sendable (String) -> Void

            init(_ receive: @escaping @Sendable (String) -> Void) { self.receive = receive }
        }

        /// A subscription that takes the replies of one call at a time.
        ///
        /// Sendable because the client's subscriptions are thread-safe.
        private struct Inbox: @unchecked Sendable {
            let subscription: OpaquePointer?
            let prefix: String
        }

        private let handle: OpaquePointer
        private let node: Address.Node
        private var subscription: OpaquePointer?
        private let inboxes = Guarded<(all: [Inbox], idle: [Inbox])>(([], []))

        init(to node: Address.Node, of cluster: Cluster, within limit: Duration) throws {
            let options = try ConnectionOptions(for: node, of: cluster, within: limit)
            var opened: OpaquePointer?
            let status = withExtendedLifetime(options) { natsConnection_Connect(&opened, options.handle) }
            guard status == NATS_OK, let opened else {
                let refusals = [
                    NATS_CONNECTION_AUTH_FAILED, NATS_SSL_ERROR, NATS_SECURE_CONNECTION_WANTED,
                    NATS_SECURE_CONNECTION_REQUIRED,
                ]
                let cause = status == NATS_NO_SERVER ? "takes no connection" : "failed: \(status.explanation)"
                throw Failure(reason: "\(node) \(cause)", isRefusal: refusals.contains(status))
            }
            handle = opened
            self.node = node
        }

        /// libnats 3.4.1 crashes if a subscription ends while a message for it is arriving. So none ends before the
        /// connection has closed, and we do not use the client's own request call, whose subscription ends too early.
        deinit {
            natsConnection_Close(handle)
            for inbox in inboxes.withLock({ $0.all }) { natsSubscription_Destroy(inbox.subscription) }
            natsSubscription_Destroy(subscription)
            natsConnection_Destroy(handle)
        }

        var isOpen: Bool { natsConnection_Status(handle) == NATS_CONN_STATUS_CONNECTED }

        /// The most bytes in a message, with its headers.
        var maximumPayload: Int { max(Int(natsConnection_GetMaxPayload(handle)), 1) }

        /// Throws `Outage` if nothing received the request, and `Silence` if something may have.
        func request(to subject: String, body: Bytes, header: Header? = nil, within limit: Duration) throws -> [UInt8] {
            try exchange(count: 1, waitingForEach: limit) { _, replySubject in
                var request: OpaquePointer?
                let data = body.baseAddress?.assumingMemoryBound(to: CChar.self)
                try check(natsMsg_Create(&request, subject, replySubject, data, Int32(body.count)))
                defer { natsMsg_Destroy(request) }
                if let header { try check(natsMsgHeader_Set(request, header.name, header.value)) }
                try check(natsConnection_PublishMsg(handle, request))
            }[0]
        }

        /// Sends all the requests at once, and returns their replies in the same order.
        func requests(to subject: String, bodies: [String], waitingForEach limit: Duration) throws -> [[UInt8]] {
            try exchange(count: bodies.count, waitingForEach: limit) { index, replySubject in
                try check(natsConnection_PublishRequestString(handle, subject, replySubject, bodies[index]))
            }
        }

        /// At most once. If the connection is broken, the next request finds out.
        func publish(_ text: String, to subject: String) { _ = natsConnection_PublishString(handle, subject, text) }

        /// Calls `receive` on one of the client's threads with what other connections publish. Call this once.
        func subscribe(to subject: String, _ receive: @escaping @Sendable (String) -> Void) throws(Failure) {
            let receiver = Unmanaged.passRetained(Receiver(receive))
            let deliver: natsMsgHandler = { _, _, message, context in
                defer { natsMsg_Destroy(message) }
                guard let context else { return }
                let text = String(decoding: Connection.body(of: message), as: UTF8.self)
                Unmanaged<Receiver>.fromOpaque(context).takeUnretainedValue().receive(text)
            }
            let status = natsConnection_Subscribe(&subscription, handle, subject, deliver, receiver.toOpaque())
            guard status == NATS_OK else {
                receiver.release()
                throw Failure(reason: "\(node) failed: \(status.explanation)", isRefusal: false)
            }
            // A delivery can outlast the subscription, so only the client knows when the receiver may go.
            let release: natsOnCompleteCB = { context in
                if let context { Unmanaged<Receiver>.fromOpaque(context).release() }
            }
            _ = natsSubscription_SetOnCompleteCB(subscription, release, receiver.toOpaque())
        }

        private func exchange(
            count: Int, waitingForEach limit: Duration, send: (_ index: Int, _ replySubject: String) throws -> Void
        ) throws -> [[UInt8]] {
            let inbox = try inboxes.withLock { $0.idle.popLast() } ?? makeInbox()
            // While leaders change, two nodes may answer one request. So the inbox can hold replies to earlier calls.
            let prefix = "\(inbox.prefix)\(UInt64.random(in: 0 ... .max))."
            for index in 0..<count { try send(index, "\(prefix)\(index)") }
            var replies: [Int: [UInt8]] = [:]
            while replies.count < count {
                var reply: OpaquePointer?
                let status = natsSubscription_NextMsg(&reply, inbox.subscription, limit.milliseconds)
                defer { natsMsg_Destroy(reply) }
                if status == NATS_NO_RESPONDERS {
                    let outage = Outage("\(node) knows of no leader, or runs without JetStream")
                    // That answer names no request. If more may follow, a later call could take one for its own.
                    guard count == 1 else { throw Silence(outage: outage) }
                    inboxes.withLock { $0.idle.append(inbox) }
                    throw outage
                }
                try check(status)
                let subject = String(cString: natsMsg_GetSubject(reply))
                if subject.hasPrefix(prefix), let index = Int(subject.dropFirst(prefix.count)), 0..<count ~= index {
                    replies[index] = Array(Self.body(of: reply))
                }
            }
            inboxes.withLock { $0.idle.append(inbox) }
            return (0..<count).compactMap { replies[$0] }
        }

        private func makeInbox() throws -> Inbox {
            let prefix = "_INBOX.\(UInt64.random(in: 0 ... .max))."
            var subscription: OpaquePointer?
            try check(natsConnection_SubscribeSync(&subscription, handle, prefix + ">"))
            let inbox = Inbox(subscription: subscription, prefix: prefix)
            inboxes.withLock { $0.all.append(inbox) }
            return inbox
        }

        private func check(_ status: natsStatus) throws {
            guard status != NATS_OK else { return }
            // A request that lacks a permission gets no reply, and the server's complaint arrives on the side.
            var complaint: UnsafePointer<CChar>?
            let isDenied = natsConnection_GetLastError(handle, &complaint) == NATS_NOT_PERMITTED
            let cause =
                isDenied
                ? complaint.map(String.init(cString:)) : status == NATS_TIMEOUT ? nil : status.explanation
            throw Silence(outage: Outage("no answer came through \(node)\(cause.map { ": \($0)" } ?? "")"))
        }

        private static func body(of message: OpaquePointer?) -> Bytes {
            Bytes(start: natsMsg_GetData(message), count: Int(natsMsg_GetDataLength(message)))
        }
    }

    extension natsStatus {
        /// The client's words for this thread's latest failure, without the place in its source that they start with.
        var explanation: String {
            var latest = NATS_OK
            guard let text = nats_GetLastError(&latest).map(String.init(cString:)), latest == self else {
                return String(cString: natsStatus_GetText(self))
            }
            return text.hasPrefix("(") ? String(text.drop { $0 != " " }.dropFirst()) : text
        }
    }

    extension Duration {
        /// At least 1, since the client takes 0 for a mistake.
        var milliseconds: Int64 { max(Int64(self / .milliseconds(1)), 1) }

        /// Allows for a link as slow as a megabyte a second.
        static func transfer(ofBytes bytes: Int) -> Duration { .microseconds(bytes) }
    }
#endif
