import EventFormats
import EventStore

/// The data of a todo event. It reads and writes its own JSON, and `Codable` goes through those same two methods.
package protocol TodoData: Codable, Equatable, Sendable {
    /// Skips keys that it does not know, so that a later version may add some.
    init(_ json: JSONSlice) throws

    /// Writes the keys in sorted order, as all stored JSON has them.
    func write(to buffer: inout ByteBuffer)
}

extension TodoData {
    package init(from decoder: any Decoder) throws {
        self = try JSON(from: decoder).withSlice { try Self($0) }
    }

    package func encode(to encoder: any Encoder) throws { try json.encode(to: encoder) }

    package var json: JSON { JSON { write(to: &$0) } }
}

/// Data of the wrong shape.
struct ShapeError: Error, CustomStringConvertible {
    let description: String

    init(_ description: String) { self.description = description }
}

/// A key in the data of todo events.
enum Field: String {
    case actionTitle, code, completed, completedAt, createdAt, deleted, error, id, isNew, message
    case priority, subtitle, title

    /// Goes by length first, since this runs for every key of every todo event.
    init?(_ key: JSONSlice) {
        let field: Field? = key.withText { text in
            func named(_ name: StaticString, _ field: Field) -> Field? {
                sameBytes(text, Bytes(start: name.utf8Start, count: name.utf8CodeUnitCount)) ? field : nil
            }
            return switch text.count {
            case 2: named("id", .id)
            case 4: named("code", .code)
            case 5: named("title", .title) ?? named("error", .error) ?? named("isNew", .isNew)
            case 7: named("deleted", .deleted) ?? named("message", .message)
            case 8: named("priority", .priority) ?? named("subtitle", .subtitle)
            case 9: named("createdAt", .createdAt) ?? named("completed", .completed)
            case 11: named("completedAt", .completedAt) ?? named("actionTitle", .actionTitle)
            default: nil
            }
        }
        guard let field else { return nil }
        self = field
    }

    func required<Value>(_ value: Value?) throws -> Value {
        guard let value else { throw ShapeError("data.\(rawValue) is missing") }
        return value
    }
}

/// One known member of an object, with readers whose errors name it.
struct Member {
    let field: Field
    let value: JSONSlice

    @inline(__always)
    static func forEach(in object: JSONSlice, _ body: (Member) throws -> Void) throws {
        guard object.kind == .object else { throw ShapeError("data must be an object") }
        for (key, value) in object.members {
            if let field = Field(key) { try body(Member(field: field, value: value)) }
        }
    }

    func string() throws -> String {
        guard let string = value.string else { throw mustBe("a string") }
        return string
    }

    /// Null stands for no text.
    func optionalText() throws -> String { value.kind == .null ? "" : try string() }

    func bool() throws -> Bool {
        guard let bool = value.bool else { throw mustBe("true or false") }
        return bool
    }

    func time() throws -> Timestamp {
        let parse = { (text: Bytes) in try? Timestamp(rfc3339: text) ?? TimeParser(zone: .utc).parse(text) }
        guard value.kind == .string, let time = value.withText(parse) else {
            throw mustBe("a time such as \"2026-03-01T14:00:00Z\"")
        }
        return time
    }

    func optionalTime() throws -> Timestamp? { value.kind == .null ? nil : try time() }

    func priority() throws -> Todo.Priority {
        if value.kind == .string {
            if value.hasText("normal") { return .normal }
            if value.hasText("high") { return .high }
        }
        throw mustBe("\"normal\" or \"high\"")
    }

    func mustBe(_ expected: String) -> ShapeError {
        let found = String(decoding: value.bytes.prefix(40), as: UTF8.self) + (value.bytes.count > 40 ? "…" : "")
        return ShapeError("data.\(field.rawValue) must be \(expected), not \(found)")
    }
}

/// Writes an object member by member. A nil value leaves its member out.
extension ByteBuffer {
    mutating func object(_ members: (inout ByteBuffer) -> Void) {
        append(UInt8(ascii: "{"))
        members(&self)
        append(UInt8(ascii: "}"))
    }

    @inline(__always)
    mutating func key(_ name: StaticString) {
        if bytes.last != UInt8(ascii: "{") { append(UInt8(ascii: ",")) }
        append(UInt8(ascii: "\""))
        append(literal: name)
        append(UInt8(ascii: "\""))
        append(UInt8(ascii: ":"))
    }

    mutating func member(_ name: StaticString, _ text: String?) {
        guard let text else { return }
        key(name)
        JSONString.write(text, to: &self)
    }

    mutating func member(_ name: StaticString, _ flag: Bool?) {
        guard let flag else { return }
        key(name)
        append(literal: flag ? "true" : "false")
    }

    mutating func member(_ name: StaticString, _ time: Timestamp?) {
        if time != nil { member(name, orNull: time) }
    }

    mutating func member(_ name: StaticString, orNull time: Timestamp?) {
        key(name)
        guard let time else { return append(literal: "null") }
        append(UInt8(ascii: "\""))
        time.write(to: &self)
        append(UInt8(ascii: "\""))
    }
}
