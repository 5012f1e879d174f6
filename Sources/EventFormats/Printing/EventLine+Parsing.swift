import EventStore

extension EventLine {
    /// Reads back a line that `write` made. An error gives the cause, and leaves the place to the caller.
    package static func parse(_ line: Bytes) throws -> RecordedEvent {
        var printed = PrintedEvent()
        do throws(JSONError) {
            var scanner = JSONScanner(line)
            var more = try scanner.beginObject()
            while more {
                printed.take(try scanner.scanKey(), try scanner.scanValue())
                more = try scanner.nextMember()
            }
            try scanner.expectEnd()
        } catch {
            throw EventStoreError.invalid(error.description)
        }
        return try printed.event()
    }

    package static func parse(_ object: JSONSlice) throws -> RecordedEvent { try parse(object.bytes) }
}

/// The members of one line, still borrowed from it.
private struct PrintedEvent {
    private var position, version, stream, type, id, time, recorded, tags, metadata, data: JSONSlice?
    private var role, cascade, schema, erased: JSONSlice?

    @inline(__always)
    mutating func take(_ key: JSONSlice, _ value: JSONSlice) {
        let name = key.contents
        switch name.count {
        case 2 where name.spells("id"): id = value
        case 4 where name.spells("type"): type = value
        case 4 where name.spells("time"): time = value
        case 4 where name.spells("tags"): tags = value
        case 4 where name.spells("data"): data = value
        case 4 where name.spells("role"): role = value
        case 6 where name.spells("stream"): stream = value
        case 6 where name.spells("schema"): schema = value
        case 6 where name.spells("erased"): erased = value
        case 7 where name.spells("version"): version = value
        case 7 where name.spells("cascade"): cascade = value
        case 8 where name.spells("position"): position = value
        case 8 where name.spells("recorded"): recorded = value
        case 8 where name.spells("metadata"): metadata = value
        default: break
        }
    }

    func event() throws -> RecordedEvent {
        let role = try role == nil ? .plain : read(role, "role", as: "input, derived or report", Self.role)
        var event = NewEvent(
            type: try string(type, "type"), stream: try string(stream, "stream"),
            data: try read(data, "data", as: "JSON") { JSON($0) }, time: try timestamp(time, "time"),
            tags: try tags == nil ? [] : read(tags, "tags", as: "a list of strings") { $0.strings },
            metadata: Self.noMetadata)
        event.schemaVersion = try schema == nil ? 1 : number(schema, "schema")
        event.isErased = erased?.bool == true
        var request: String? = nil
        var ordinal: Int = 0
        if role.isFromServer {
            (request, ordinal) = try takeLineage(into: &event, role: role)
        } else {
            event.id = try string(id, "id")
            event.lineage.role = role
            if let metadata, !metadata.bytes.spells("{}") { event.metadata = JSON(metadata) }
        }
        return RecordedEvent(
            event, position: try number(position, "position"), version: try number(version, "version"),
            recorded: try timestamp(recorded, "recorded"), request: request, ordinal: ordinal,
            cascadeCount: role == .input ? try number(cascade, "cascade") : 0)
    }

    /// Shared, since nearly every event has it.
    private static let noMetadata: JSON = [:]

    /// Parts `cause`, `request` and `sender` from the rest of the printed metadata.
    private func takeLineage(into event: inout NewEvent, role: Role) throws -> (request: String, ordinal: Int) {
        var cause: JSONSlice?
        var request: JSONSlice?
        var sender: JSONSlice?
        var others: [(key: String, value: JSON)] = []
        var members = metadata?.members
        while let (key, value) = members?.next() {
            if cause == nil, key.contents.spells("cause") {
                cause = value
            } else if request == nil, key.contents.spells("request") {
                request = value
            } else if sender == nil, key.contents.spells("sender") {
                sender = value
            } else {
                others.append((key.string ?? "", JSON(value)))
            }
        }
        guard let request, let requestID = request.string, let sender = sender?.string,
            let cause = Self.ordinal(of: cause, in: request), let own = Self.ordinal(of: id, in: request), cause < own
        else {
            throw EventStoreError.invalid(
                "a server's event needs a request, a sender, and an earlier cause in its cascade")
        }
        event.lineage = Lineage(role: role, cause: cause, sender: sender)
        if !others.isEmpty { event.metadata = JSON(members: others) }
        return (requestID, own)
    }

    /// The place in the cascade of `request` that an id stands for. The input's own gives 0.
    private static func ordinal(of id: JSONSlice?, in request: JSONSlice) -> Int? {
        guard let id, id.kind == .string else { return nil }
        return request.withText { request in
            id.withText { id in
                if sameBytes(id, request) { return 0 }
                return EventID.origin(ofDerived: id).flatMap { sameBytes($0.request, request) ? $0.ordinal : nil }
            }
        }
    }

    private static func role(_ value: JSONSlice) -> Role? {
        guard value.kind == .string else { return nil }
        return value.hasText("derived")
            ? .derived : value.hasText("input") ? .input : value.hasText("report") ? .report : nil
    }

    private func string(_ value: JSONSlice?, _ key: StaticString) throws -> String {
        try read(value, key, as: "a string") { $0.string }
    }

    private func timestamp(_ value: JSONSlice?, _ key: StaticString) throws -> Timestamp {
        try read(value, key, as: "an RFC 3339 time") {
            $0.kind == .string ? $0.withText(Timestamp.init(rfc3339:)) : nil
        }
    }

    private func number(_ value: JSONSlice?, _ key: StaticString) throws -> Int {
        try read(value, key, as: "a whole number") { $0.int.flatMap { (0..<1 << 53).contains($0) ? $0 : nil } }
    }

    @inline(__always)
    private func read<Value>(
        _ value: JSONSlice?, _ key: StaticString, as shape: StaticString, _ convert: (JSONSlice) -> Value?
    ) throws -> Value {
        guard let value else { throw EventStoreError.invalid("the event has no '\(key)'") }
        guard let converted = convert(value) else {
            throw EventStoreError.invalid("the event's '\(key)' is not \(shape)")
        }
        return converted
    }
}

extension JSONSlice {
    /// The elements, if this is an array of strings.
    var strings: [String]? {
        guard kind == .array else { return nil }
        var strings: [String] = []
        for element in elements {
            guard let text = element.string else { return nil }
            strings.append(text)
        }
        return strings
    }
}
