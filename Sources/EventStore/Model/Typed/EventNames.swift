/// The types that one Swift type's events have been stored under, now and in the past.
///
/// A *name* is what the Swift code says, such as `created`. A *stored type* is what the log holds, such as
/// `Order.created` or a former name.
///
/// Sendable because nothing changes once it is made.
package final class EventNames: @unchecked Sendable {
    /// Nil if they cannot be listed, as for an enum whose hand-written keys take any string.
    let current: [String]?
    let namespace: String

    private let prefix: String
    private let isCurrent: @Sendable (String) -> Bool
    private let splitNames: [String]
    private let disowned: Set<String>
    /// Each stored type that is not simply the prefix and a name, with the name that it is read as.
    @exclusivity(unchecked) private var aliases: [String: String] = [:]
    /// Stored types that look like this Swift type's own, and that it does not read.
    private(set) var unclaimed: [String] = []

    init(
        current: [String]?, isCurrent: @escaping @Sendable (String) -> Bool, namespace: String,
        formerNames: [String: String], splitNames: [String], lookalikes: [String]
    ) {
        self.current = current
        self.isCurrent = isCurrent
        self.namespace = namespace
        self.splitNames = splitNames
        disowned = Set(formerNames.keys)
        prefix = namespace.isEmpty ? "" : namespace + "."
        for name in splitNames where !prefix.isEmpty && !isCurrent(withoutPrefix(name)) { aliases[name] = name }
        for former in formerNames.keys {
            let name = endOfChain(from: former, in: formerNames)
            // A name in another namespace says that those events are another type's.
            guard prefix.isEmpty || isRead(name) || !name.contains(".") else { continue }
            aliases[former] = name
            if !former.hasPrefix(prefix), formerNames[prefix + former] == nil { aliases[prefix + former] = name }
        }
        unclaimed = (lookalikes + (prefix.isEmpty ? [] : current ?? [])).filter {
            name(ofStored: $0) == nil && formerNames[$0] == nil
        }
    }

    package func storedType(of name: String) -> String { prefix.isEmpty ? name : prefix + name }

    /// The name that a stored type is read as. Nil if the type is another's.
    package func name(ofStored type: String) -> String? {
        candidate(forStored: type).flatMap { $0.isAlias || isRead($0.name) ? $0.name : nil }
    }

    /// The same, but it leaves to the caller whether the name exists, which decoding finds out anyway.
    @inline(__always) func candidate(forStored type: String) -> (name: String, isAlias: Bool)? {
        if !aliases.isEmpty, let name = aliases[type] { return (name, true) }
        if prefix.isEmpty { return (type, false) }
        return type.hasPrefix(prefix) ? (withoutPrefix(type), false) : nil
    }

    /// Whether a stored type is read as a name that is still written.
    func isWritten(_ type: String) -> Bool { name(ofStored: type).map(isCurrent) ?? false }

    /// Nil if its types cannot be listed.
    func family(of swiftName: String) -> EventFamily? {
        guard current != nil else { return nil }
        let renames = aliases.filter { isCurrent($0.value) }.mapValues(storedType)
        return EventFamily(swiftName: swiftName, types: claimed, renames: renames)
    }

    /// Whether the code reads a stored type, or says that it is another's.
    func accounts(for type: String) -> Bool { name(ofStored: type) != nil || disowned.contains(type) }

    /// Every stored type that is read.
    var claimed: [String] { (current ?? []).map(storedType) + formerTypes }

    /// The stored types that are renamed or split when they are read.
    var formerTypes: [String] { splitTypes + aliases.keys }

    /// Changes whenever some stored type would be read as another name.
    var description: String {
        // Interpolating an array would cast each element, which a short-lived program feels.
        [[namespace], current ?? [], splitNames, aliases.map { "\($0)>\($1)" }.sorted()]
            .map { $0.map { "\($0.utf8.count):" + $0 }.joined() }.joined(separator: " ")
    }

    /// The name that a query means, which may say a name, a stored type or a former one.
    func name(inQuery type: String) -> String? { name(ofStored: type) ?? name(ofStored: prefix + type) }

    /// Every stored type that is read as what a query means by `type`. For another's type, only that.
    package func storedTypes(meaning type: String) -> [String] {
        guard let name = name(inQuery: type) else { return [type] }
        return [storedType(of: name)] + aliases.filter { $0.value == name }.keys
    }

    /// Stored types that may turn out to be any name: splits, and former names that lead nowhere.
    package var wildcardTypes: [String] { splitTypes + aliases.filter { !isCurrent($0.value) }.keys }

    private var splitTypes: [String] { splitNames.map { storedType(of: withoutPrefix($0)) } }

    private func isRead(_ name: String) -> Bool { isCurrent(name) || splitNames.contains { withoutPrefix($0) == name } }

    func withoutPrefix(_ type: String) -> String {
        type.hasPrefix(prefix) ? String(type.dropFirst(prefix.count)) : type
    }

    /// Stops at the first name that exists, so a type can get an earlier name back. A loop ends at a name that does not.
    private func endOfChain(from former: String, in formerNames: [String: String]) -> String {
        var name = former
        for _ in formerNames.indices {
            guard let next = formerNames[name] ?? formerNames[prefix + name] else { break }
            name = withoutPrefix(next)
            if isRead(name) { break }
        }
        return name
    }
}
