/// The stored types of one Swift type, through all versions of an app that have written it.
package struct EventFamily: Hashable, Sendable {
    /// The Swift type's name, with its module and enclosing types.
    let swiftName: String
    /// Sorted.
    private(set) var types: [String]
    /// Each former type, with the latest that it has been renamed to.
    private(set) var renames: [String: String]

    init(swiftName: String, types: [String], renames: [String: String]) {
        self.swiftName = swiftName
        self.types = (types + renames.keys + renames.values).sortedSetOfNames
        self.renames = renames
    }

    var shortName: Substring { swiftName.split(separator: ".").last ?? "" }

    /// Whether the two are versions of one type. It may have moved to another module or into another type, as long as it keeps
    /// its own name and some of its events. Many unrelated types are called `Event`.
    func isSame(as other: EventFamily) -> Bool {
        swiftName == other.swiftName
            || shortName == other.shortName && shortName != "Event" && types.contains(where: other.types.contains)
    }

    /// Nothing is ever taken out, so old and new programs that take turns soon have no news for each other.
    func joining(_ other: EventFamily) -> EventFamily {
        // A rename counts as later if the type that it leads to is new, so an old program cannot undo it.
        let renames = renames.merging(other.renames) { known, offered in types.contains(offered) ? known : offered }
        return EventFamily(swiftName: swiftName, types: types + other.types, renames: renames)
    }
}
