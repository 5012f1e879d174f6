import EventStore
import EventStoreBase
import EventStoreLibpq

/// One connection, for one thread at a time, which is why it is Sendable.
///
/// A pooler may give each transaction another server. So it leaves nothing in its session, unless it knows that there is none.
final class Connection: @unchecked Sendable {
    /// The address overrides these. Of several hosts, the one that takes writes is used.
    private static var defaults: KeyValuePairs<String, String> {
        [
            "connect_timeout": "2", "target_session_attrs": "read-write", "keepalives_idle": "30",
            "fallback_application_name": "EventStore", "client_encoding": "UTF8",
        ]
    }

    /// libpq gives no code for a failed login. In another language these are missed, and the error comes after the timeout.
    private static var signsOfRefusal: [String] {
        [
            "authentication failed", "password supplied", "pg_hba.conf", "does not exist", "certificate", "invalid ",
            "SSL was",
        ]
    }

    /// Only a revision has more, and its statements seldom come twice.
    private static var mostPreparedParameters: Int { 5 }

    private let raw: OpaquePointer
    private var warning: Complaint?
    /// The names of its prepared statements. Nil if there may be a pooler.
    private var prepared: [String: String]?

    /// - Throws: `Outage`, or `.unavailable` if it would be no use to try again.
    init(to address: Address) throws {
        let settings = Array(Self.defaults) + [(key: "dbname", value: address.uri)]
        var texts = ByteBuffer()
        let starts = settings.flatMap { [$0.key, $0.value] }.map { text in
            defer { texts.append(utf8: text + "\0") }
            return texts.count
        }
        let pointers = starts.map { texts.pointer(at: $0) }
        func every(from first: Int) -> [UnsafePointer<CChar>?] {
            stride(from: first, to: pointers.count, by: 2).map { pointers[$0] } + [nil]
        }
        guard let raw = pq.PQconnectdbParams(every(from: 0), every(from: 1), 1) else { throw Outage("memory ran out") }
        _ = consume texts
        self.raw = raw

        guard pq.PQstatus(raw) == CONNECTION_OK, pq.PQsetnonblocking(raw, 1) == 0 else {
            // Its indented lines are advice for people at psql.
            let lines = (pq.PQerrorMessage(raw).map { String(cString: $0) } ?? "").split(separator: "\n").filter {
                $0.first != "\t"
            }
            let reason = lines.joined(separator: "; ").split(separator: " ").joined(separator: " ")
            guard Self.signsOfRefusal.contains(where: { reason.firstRange(of: $0) != nil }) else {
                throw Outage(reason)
            }
            throw EventStoreError(.unavailable, "Cannot connect to \(address): \(reason).")
        }
        _ = pq.PQsetNoticeReceiver(
            raw,
            { context, result in
                guard let context, case let notice = Complaint(result), notice.code != "00000" else { return }
                Unmanaged<Connection>.fromOpaque(context).takeUnretainedValue().warning = notice
            }, Unmanaged.passUnretained(self).toOpaque())
    }

    deinit { pq.PQfinish(raw) }

    var socket: Int32 { pq.PQsocket(raw) }

    /// Whether it is between transactions, and the server has not hung up as far as anyone can tell without asking.
    var isIdle: Bool { notifications() != nil && pq.PQtransactionStatus(raw) == PQTRANS_IDLE }

    /// The payloads that have arrived. Nil once the connection has ended.
    func notifications() -> [String]? {
        while pq.PQstatus(raw) == CONNECTION_OK, es_libpq_wait(socket, false, 0), pq.PQconsumeInput(raw) == 1 {}
        var payloads: [String] = []
        while let notification = pq.PQnotifies(raw) {
            payloads.append(String(cString: notification.pointee.extra))
            pq.PQfreemem(notification)
        }
        return pq.PQstatus(raw) == CONNECTION_OK ? payloads : nil
    }

    /// Has statements prepared from now on, if there is no pooler. Planning a commit takes longer than making it.
    ///
    /// A pooler makes up the process id that it announces, so that differs from the one that a query sees.
    func prepareStatementsIfDirect(within limit: Duration) throws(Complaint) {
        // A plan that was made while the table was small would otherwise read all of it, however large it has grown.
        let question = "SELECT set_config('enable_seqscan', 'off', false) WHERE pg_backend_pid() = $1"
        if try run(question, [.integer(Int(pq.PQbackendPID(raw)))], within: limit).count == 1 { prepared = [:] }
    }

    /// Runs one statement. Unless a transaction is open, it returns once that has been committed.
    ///
    /// - Parameter limit: How long the server may be silent.
    @discardableResult func run(_ statement: String, _ parameters: [Parameter] = [], within limit: Duration)
        throws(Complaint) -> Rows
    {
        warning = nil
        let name = try name(preparing: statement, parameters, within: limit)
        return try answer(toSending: try send(statement, preparedAs: name, parameters), within: limit)
    }

    private func answer(toSending size: Int, within limit: Duration) throws(Complaint) -> Rows {
        // A server that stores ten megabytes a second is slow, but alive.
        let patience = Int32(clamping: (limit.wholeMicroseconds + size / 10) / 1000)
        var rows: Rows?
        // The commit comes after the statement's own result, and may fail.
        while true {
            while case let unsent = pq.PQflush(raw), unsent == 1 || pq.PQisBusy(raw) == 1 {
                guard es_libpq_wait(socket, unsent == 1, patience) else { throw Complaint(message: "no answer came") }
                guard pq.PQconsumeInput(raw) == 1 else { throw rows?.complaint?.inDoubt ?? Complaint(nil) }
            }
            guard let result = pq.PQgetResult(raw) else { break }
            let next = Rows(taking: result)
            if rows?.complaint == nil { rows = next }
        }
        guard let rows, pq.PQstatus(raw) == CONNECTION_OK else { throw rows?.complaint?.inDoubt ?? Complaint(nil) }
        if let complaint = rows.complaint { throw complaint }
        return rows
    }

    /// The same for a commit that must be safe. If the wait for a synchronous standby is cancelled, the server reports success,
    /// and only warns that the commit may not have been replicated.
    @discardableResult func commit(_ statement: String, _ parameters: [Parameter] = [], within limit: Duration)
        throws(Complaint) -> Rows
    {
        let rows = try run(statement, parameters, within: limit)
        if let warning { throw warning.inDoubt }
        return rows
    }

    /// Nil if the statement is to be sent as it is.
    private func name(preparing statement: String, _ parameters: [Parameter], within limit: Duration) throws(Complaint)
        -> String?
    {
        guard let known = prepared, (1...Self.mostPreparedParameters).contains(parameters.count) else { return nil }
        if let name = known[statement] { return name }
        let name = "todolog\(known.count)"
        guard pq.PQsendPrepare(raw, name, statement, Int32(parameters.count), parameters.map(\.type)) == 1 else {
            throw Complaint(nil)
        }
        _ = try answer(toSending: 0, within: limit)
        prepared?[statement] = name
        return name
    }

    /// Returns the size of the parameters.
    private func send(_ statement: String, preparedAs name: String?, _ parameters: [Parameter]) throws(Complaint) -> Int
    {
        // No value may have a null pointer, which would mean NULL.
        var values = ByteBuffer()
        values.append(utf8: " ")
        let ranges = parameters.map { parameter in
            let start = values.count
            parameter.write(to: &values)
            return start..<values.count
        }
        let count = Int32(parameters.count)
        let starts = ranges.map { values.pointer(at: $0.lowerBound) }
        let sizes = ranges.map { Int32($0.count) }
        let binary = [Int32](repeating: 1, count: parameters.count)
        let isSent =
            name.map { pq.PQsendQueryPrepared(raw, $0, count, starts, sizes, binary, 1) }
            ?? pq.PQsendQueryParams(raw, statement, count, parameters.map(\.type), starts, sizes, binary, 1)
        guard isSent == 1 else { throw Complaint(nil) }
        return values.count
    }
}

extension Complaint {
    fileprivate var inDoubt: Complaint { Complaint(message: message) }
}

extension ByteBuffer {
    fileprivate func pointer(at offset: Int) -> UnsafePointer<CChar>? {
        bytes.baseAddress?.advanced(by: offset).assumingMemoryBound(to: CChar.self)
    }
}
