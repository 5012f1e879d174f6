import EventStore

/// A query, with a meaning that does not rely on the engine's matching.
enum Selection {
    case after(Int)
    case stream(String)
    case tag(String)
    case type(String)

    static let all = Selection.after(0)
    static let streams = ["account-1", "account-2", "account-3", "order-1", "order-2", "audit"]
    static let tags = ["red", "green", "blue", "rare"]
    static let types = ["opened", "changed", "closed"]

    static func random(_ dice: inout Dice) -> Selection {
        let choices: [Selection] = [
            .all, .stream(dice.pick(streams + [Desk.stream])), .tag(dice.pick(tags)), .type(dice.pick(types)),
        ]
        return dice.pick(choices)
    }

    var query: Query {
        switch self {
        case .after(let position): .all.after(position)
        case .stream(let name): .stream(name)
        case .tag(let name): .tags(name)
        case .type(let name): .types(name)
        }
    }

    func includes(_ event: NewEvent, at position: Int) -> Bool {
        switch self {
        case .after(let start): position > start
        case .stream(let name): event.stream == name
        case .tag(let name): event.tags.contains(name)
        case .type(let name): event.type == name
        }
    }
}
