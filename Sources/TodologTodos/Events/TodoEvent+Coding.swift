import EventBus
import EventFormats
import EventStore

extension TodoEvent: DirectlyCodedEvent {
    package var eventName: String { kind.rawValue }

    package func eventData() -> JSON { JSON { writeData(to: &$0) } }

    package init?(eventName: String, data: JSON) throws {
        guard let kind = eventName.withBytes(Kind.init(type:)) else { return nil }
        self = try data.withSlice { try Self(kind, data: $0) }
    }

    private init(_ kind: Kind, data: JSONSlice) throws {
        self =
            switch kind {
            case .requestReadTodos: .requestReadTodos
            case .responseTodos: .responseTodos(try TodoList(data))
            case .requestWriteTodo: .requestWriteTodo(try TodoChange(data))
            case .responseTodo: .responseTodo(try Outcome(data))
            case .requestTodoViewModels: .requestTodoViewModels
            case .responseTodoViewModels: .responseTodoViewModels(try TodoList(data))
            case .requestToggleCompleteTodoViewModel: .requestToggleCompleteTodoViewModel(try TodoReference(data))
            case .requestDeleteTodoViewModel: .requestDeleteTodoViewModel(try TodoReference(data))
            case .responseTodoViewModel: .responseTodoViewModel(try Outcome(data))
            case .requestNewTodoDetailViewModel: .requestNewTodoDetailViewModel
            case .requestTodoDetailViewModel: .requestTodoDetailViewModel(try TodoReference(data))
            case .responseTodoDetailViewModel: .responseTodoDetailViewModel(try Outcome(data))
            case .requestUpdateDetailViewModel: .requestUpdateDetailViewModel(try TodoDetailUpdate(data))
            case .responseUpdateDetailViewModel: .responseUpdateDetailViewModel(try Outcome(data))
            }
    }

    private func writeData(to buffer: inout ByteBuffer) {
        switch self {
        case .requestReadTodos, .requestTodoViewModels, .requestNewTodoDetailViewModel: buffer.append(literal: "{}")
        case .requestToggleCompleteTodoViewModel(let todo), .requestDeleteTodoViewModel(let todo),
            .requestTodoDetailViewModel(let todo):
            todo.write(to: &buffer)
        case .responseTodos(let todos): todos.write(to: &buffer)
        case .requestWriteTodo(let change): change.write(to: &buffer)
        case .responseTodo(let outcome): outcome.write(to: &buffer)
        case .responseTodoViewModels(let rows): rows.write(to: &buffer)
        case .responseTodoViewModel(let outcome): outcome.write(to: &buffer)
        case .responseTodoDetailViewModel(let outcome): outcome.write(to: &buffer)
        case .requestUpdateDetailViewModel(let update): update.write(to: &buffer)
        case .responseUpdateDetailViewModel(let outcome): outcome.write(to: &buffer)
        }
    }

    /// Checks what comes from outside as an input, more strictly than recorded events are read.
    ///
    /// - Throws: `invalidInput` with the cause, for the caller to put a file and a line to.
    package static func checkInput(_ kind: Kind, data: Bytes) throws {
        guard let fields = kind.inputFields else {
            throw EventStoreError(.invalidInput, "\(kind.rawValue) is a response, and only a server may send one")
        }
        let data = JSONSlice(validated: data)
        do {
            try checkKeys(of: data, against: fields)
            let idBytes = try TodoEvent(kind, data: data).todoID?.utf8.count ?? 0
            let limit = Limits.nameBytes - TodoApp.tagPrefix.utf8.count
            guard idBytes <= limit else { throw ShapeError("data.id is over \(limit.grouped) bytes long") }
        } catch let error as ShapeError {
            throw EventStoreError(.invalidInput, "in \(kind.rawValue), \(error)")
        }
    }

    /// A mistyped key would make a request that succeeds and changes nothing.
    private static func checkKeys(of data: JSONSlice, against fields: [Field]) throws {
        guard data.kind == .object || data.kind == .null else { throw ShapeError("data must be an object") }
        for (key, _) in data.members where Field(key).map(fields.contains) != true {
            let name = key.string ?? ""
            let known = fields.map(\.rawValue)
            let advice =
                Suggestion.closest(to: name, among: known).map { "did you mean \($0)?" }
                ?? (known.isEmpty ? "it takes no data" : "the fields are " + known.joined(separator: ", "))
            throw ShapeError("data.\(name) is not a field; \(advice)")
        }
    }
}

extension TodoEvent.Kind {
    /// Nil for any type but the 14. Most others are turned away by their first two bytes.
    package init?(type: Bytes) {
        guard type.count >= 12, type[0] == UInt8(ascii: "R"), type[1] == UInt8(ascii: "e") else { return nil }
        for (kind, name) in Self.names where name.count == type.count {
            guard name.withUnsafeBytes({ sameBytes($0, type) }) else { continue }
            self = kind
            return
        }
        return nil
    }

    private static let names: [(Self, [UInt8])] = allCases.map { ($0, Array($0.rawValue.utf8)) }

    /// The keys that a request may have. Nil for a response.
    fileprivate var inputFields: [Field]? {
        switch self {
        case .requestReadTodos, .requestTodoViewModels, .requestNewTodoDetailViewModel: []
        case .requestToggleCompleteTodoViewModel, .requestDeleteTodoViewModel, .requestTodoDetailViewModel: [.id]
        case .requestWriteTodo: [.id, .title, .subtitle, .priority, .createdAt, .completedAt, .deleted]
        case .requestUpdateDetailViewModel: [.id, .title, .subtitle, .priority, .completed, .deleted]
        case .responseTodos, .responseTodo, .responseTodoViewModels, .responseTodoViewModel,
            .responseTodoDetailViewModel, .responseUpdateDetailViewModel:
            nil
        }
    }
}

extension Array where Element: TodoData {
    init(_ json: JSONSlice) throws {
        guard json.kind == .array else { throw ShapeError("data must be an array") }
        self = try json.elements.map { try Element($0) }
    }

    package func write(to buffer: inout ByteBuffer) {
        buffer.append(UInt8(ascii: "["))
        for (index, element) in enumerated() {
            if index > 0 { buffer.append(UInt8(ascii: ",")) }
            element.write(to: &buffer)
        }
        buffer.append(UInt8(ascii: "]"))
    }

    package var json: JSON { JSON { write(to: &$0) } }
}
