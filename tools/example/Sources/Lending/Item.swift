import EventStore

enum ItemEvent: DomainEvent {
    case added(title: String)
    case returned(condition: String)
    case withdrawn

    #if FIRST_RELEASE
        case lent(to: Personal<String>)

        static func loan(to name: Personal<String>) -> ItemEvent { .lent(to: name) }
    #else
        case checkedOut(to: Personal<String>)

        static let formerNames = ["lent": "checkedOut"]
        static func loan(to name: Personal<String>) -> ItemEvent { .checkedOut(to: name) }
    #endif
}

/// One book. Each has a base state of its own, so `decide` goes on working once its events have been pruned.
struct Item: Projection {
    static let entities = Entities(streamPrefix: "item-") { Item(id: $0) }

    let id: String
    /// Nil unless it is in the collection.
    var title: String?
    var borrower: Personal<String>?

    #if !FIRST_RELEASE
        /// The loans since the second version.
        var loans = 0

        static let version = 2

        static func migrate(_ state: JSON, from version: Int) throws -> JSON {
            try JSON(encoding: (state.object ?? [:]).merging(["loans": 0]) { old, _ in old })
        }
    #endif

    var stream: String { "item-\(id)" }
    var filter: Query { .stream(stream) }
    var isFinished: Bool { title == nil }

    mutating func apply(_ event: ItemEvent, _ record: RecordedEvent) {
        switch event {
        case .added(let given): title = given
        case .returned: borrower = nil
        case .withdrawn: self = Item(id: id)
        #if FIRST_RELEASE
            case .lent(let name): borrower = name
        #else
            case .checkedOut(let name):
                borrower = name
                loans += 1
        #endif
        }
    }
}
