import EventStore

/// The servers of a set that have one filter, so that it is asked once for all of them.
final class Audience {
    let filter: Query
    private let namesTypes: Bool
    private let members: [any AnyServer]

    private init(filter: Query, members: [any AnyServer]) {
        self.filter = filter
        self.members = members
        namesTypes = filter.namesTypes
    }

    static func all(among members: [any AnyServer]) -> [Audience] {
        var filters: [Query] = []
        for member in members where !filters.contains(member.filter) { filters.append(member.filter) }
        return filters.map { filter in Audience(filter: filter, members: members.filter { $0.filter == filter }) }
    }

    /// Applies an event that is known to match the filter.
    func apply(matching record: RecordedEvent, decodings: inout Decodings) throws {
        for member in members { try member.apply(record, decodings: &decodings) }
    }

    /// Looks at the type first, which spares most messages the making of a record.
    func apply(_ message: Message) throws {
        guard !namesTypes || message.event.type.withBytes(filter.admits(type:)), filter.matches(message.record) else {
            return
        }
        for member in members { try member.apply(message) }
    }
}
