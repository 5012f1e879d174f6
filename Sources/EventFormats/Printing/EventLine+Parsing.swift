import EventJSON
import EventStore

extension EventLine {
    /// Reads back a line that `write` made. An error gives the cause, and leaves the place to the caller.
    package static func parse(_ line: Bytes) throws -> RecordedEvent {
        do {
            return try parse(JSONScanner.validate(line, depthLimit: JSONScanner.nestingLimit + 1))
        } catch let error as JSONError {
            throw EventStoreError.invalid(error.description)
        }
    }

    package static func parse(_ object: JSONSlice) throws -> RecordedEvent {
        let line = try PrintedEvent(object)
        var event = NewEvent(
            type: try line.string("type"), stream: try line.string("stream"), data: JSON(try line.value("data")),
            id: try line.string("id"), time: try line.time("time"), tags: try line.tags(),
            metadata: object.member("metadata").map { JSON($0) } ?? [:])
        event.schemaVersion = try line.number("schema", default: 1)
        event.isErased = object.member("erased")?.bool == true
        let role = try line.role()
        var (request, ordinal): (String?, Int) = (nil, 0)
        if role == .input {
            event.lineage = .input
        } else if role != .plain {
            (request, ordinal) = try takeLineage(of: &event, role: role)
        }
        return RecordedEvent(
            event, position: try line.number("position"), version: try line.number("version"),
            recorded: try line.time("recorded"), request: request, ordinal: ordinal,
            cascadeCount: role == .input ? try line.number("cascade") : 0)
    }

    /// Moves `cause`, `request` and `sender` out of the printed metadata.
    private static func takeLineage(of event: inout NewEvent, role: Role) throws -> (request: String, ordinal: Int) {
        let printed = event.metadata
        guard let request = printed["request"]?.string, let sender = printed["sender"]?.string,
            let cause = ordinal(of: printed["cause"]?.string, in: request),
            let own = ordinal(of: event.id, in: request),
            cause < own
        else {
            throw EventStoreError.invalid(
                "a server's event needs a request, a sender, and an earlier cause in its cascade")
        }
        event.id = nil
        event.lineage = Lineage(role: role, cause: cause, sender: sender)
        for key in ["cause", "request", "sender"] { event.metadata[key] = nil }
        return (request, own)
    }

    /// The input's own id gives 0, and `ID#k` gives k.
    private static func ordinal(of id: String?, in request: String) -> Int? {
        guard let id, id.utf8.starts(with: request.utf8) else { return nil }
        let suffix = id.utf8.dropFirst(request.utf8.count)
        guard let mark = suffix.first else { return 0 }
        let number = Int(String(decoding: suffix.dropFirst(), as: UTF8.self))
        return mark == UInt8(ascii: "#") ? number.flatMap { $0 > 0 ? $0 : nil } : nil
    }
}

private struct PrintedEvent {
    private let object: JSONSlice

    init(_ object: JSONSlice) throws {
        guard object.kind == .object else { throw EventStoreError.invalid("expected a JSON object") }
        self.object = object
    }

    func value(_ key: String) throws -> JSONSlice {
        guard let value = object.member(key) else { throw EventStoreError.invalid("the event has no '\(key)'") }
        return value
    }

    func string(_ key: String) throws -> String { try read(key, as: "a string") { $0.string } }

    func time(_ key: String) throws -> Timestamp {
        try read(key, as: "an RFC 3339 time") { $0.kind == .string ? $0.withText(Timestamp.init(rfc3339:)) : nil }
    }

    func number(_ key: String, default fallback: Int? = nil) throws -> Int {
        if let fallback, object.member(key) == nil { return fallback }
        return try read(key, as: "a whole number") { $0.int.flatMap { (0..<1 << 53).contains($0) ? $0 : nil } }
    }

    func tags() throws -> [String] {
        object.member("tags") == nil ? [] : try read("tags", as: "a list of strings") { $0.strings }
    }

    func role() throws -> Role {
        let roles: [String: Role] = ["input": .input, "derived": .derived, "report": .report]
        guard object.member("role") != nil else { return .plain }
        return try read("role", as: "input, derived or report") { $0.string.flatMap { roles[$0] } }
    }

    private func read<Value>(_ key: String, as shape: String, _ convert: (JSONSlice) -> Value?) throws -> Value {
        guard let converted = convert(try value(key)) else {
            throw EventStoreError.invalid("the event's '\(key)' is not \(shape)")
        }
        return converted
    }
}

extension JSONSlice {
    /// The elements, if this is an array of strings.
    var strings: [String]? {
        kind == .array && elements.allSatisfy { $0.kind == .string } ? elements.compactMap(\.string) : nil
    }
}
