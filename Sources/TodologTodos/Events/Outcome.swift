import EventStoreBase

/// Why a server refused a request.
package struct TodoError: Error, Equatable, Sendable {
    package enum Code: String, Sendable {
        case blankTitle, unknownTodo
    }

    package let code: Code

    /// The todo that the request was about.
    package let id: String

    /// A sentence for the user.
    package let message: String

    static func blankTitle(id: String) -> TodoError {
        TodoError(code: .blankTitle, id: id, message: "Please add a title.")
    }

    package static func unknownTodo(id: String) -> TodoError {
        TodoError(code: .unknownTodo, id: id, message: "No todo has the id \"\(id)\".")
    }
}

/// Data that is about one todo.
package protocol TodoSubject: TodoData {
    var id: String { get }
}

/// The data of a response: the value itself, or `{"error":{"code","message"},"id"}`.
package enum Outcome<Value: TodoSubject>: TodoSubject {
    case success(Value)
    case failure(TodoError)

    package var value: Value? { if case .success(let value) = self { value } else { nil } }
    package var error: TodoError? { if case .failure(let error) = self { error } else { nil } }

    package var id: String {
        switch self {
        case .success(let value): value.id
        case .failure(let error): error.id
        }
    }

    func map<Other>(_ transform: (Value) -> Other) -> Outcome<Other> {
        switch self {
        case .success(let value): .success(transform(value))
        case .failure(let error): .failure(error)
        }
    }

    package init(_ json: JSONSlice) throws {
        // A failure has two members, so a look at the first spares nearly every success a search.
        let firstField = json.members.first { _ in true }.flatMap { Field($0.key) }
        if firstField == .error || firstField == .id, let details = json.member("error") {
            self = .failure(try TodoError(details, id: TodoReference(json).id))
        } else {
            self = .success(try Value(json))
        }
    }

    package func write(to buffer: inout ByteBuffer) {
        switch self {
        case .success(let value): value.write(to: &buffer)
        case .failure(let error):
            buffer.object { object in
                object.key("error")
                object.object { details in
                    details.member("code", error.code.rawValue)
                    details.member("message", error.message)
                }
                object.member("id", error.id)
            }
        }
    }
}

extension TodoError {
    fileprivate init(_ json: JSONSlice, id: String) throws {
        var code: Code?
        var message: String?
        try Member.forEach(in: json) { member in
            switch member.field {
            case .code:
                code = Code(rawValue: try member.string())
                if code == nil { throw member.mustBe("a known error code") }
            case .message: message = try member.string()
            default: break
            }
        }
        try self.init(code: Field.code.required(code), id: id, message: Field.message.required(message))
    }
}

/// The data of a request that only names a todo.
package struct TodoReference: TodoSubject {
    package let id: String

    package init(id: String) { self.id = id }

    package init(_ json: JSONSlice) throws {
        var id: String?
        try Member.forEach(in: json) { if $0.field == .id { id = try $0.string() } }
        self.id = try Field.id.required(id)
    }

    package func write(to buffer: inout ByteBuffer) {
        buffer.object { $0.member("id", id) }
    }
}
