/// The latest name of each stored type that the log remembers to have been renamed.
package struct Renames: Sendable {
    /// By former type.
    package private(set) var latest: [String: String] = [:]

    package init() {}

    /// A type that two families have renamed differently is left out, since the log cannot tell whose its events are.
    package init(in view: LogView) throws {
        let offered = Dictionary(grouping: try view.log.names().families.flatMap(\.renames), by: \.key)
        let next = offered.compactMapValues { pairs in
            pairs.allSatisfy { $0.value == pairs[0].value } ? pairs[0].value : nil
        }
        for former in next.keys {
            var chain = [former]
            while let later = next[chain[chain.count - 1]], !chain.contains(later) { chain.append(later) }
            var name = chain[chain.count - 1]
            // A type has got an earlier name back. The name that was written last is the one in use.
            if let again = next[name] {
                let loop = Array(chain.drop { $0 != again })
                var scan = view.scan(.types(loop).backward().limit(1), payloads: false)
                name = try scan.next()?.first?.type ?? loop.min() ?? name
            }
            if name != former { latest[former] = name }
        }
    }

    package var isEmpty: Bool { latest.isEmpty }

    package func name(of type: String) -> String { latest[type] ?? type }

    /// The latest names of the types that once began so.
    package func names(formerlyStarting prefix: some StringProtocol) -> [String] {
        latest.filter { $0.key.utf8.starts(with: prefix.utf8) }.values.sorted()
    }

    /// The same query, in which each type stands for all the names that it has had.
    package func widening(_ query: Query) -> Query {
        guard !isEmpty, query.namesTypes else { return query }
        func allNames(of types: [String]) -> [String] {
            let names = types.map(name(of:))
            return names + latest.filter { names.contains($0.value) }.keys
        }
        return query.replacingTypes(kept: allNames, excluded: allNames)
    }

    func leavingOut(_ isLeftOut: (_ former: String) -> Bool) -> Renames {
        var rest = self
        rest.latest = latest.filter { !isLeftOut($0.key) }
        return rest
    }
}
