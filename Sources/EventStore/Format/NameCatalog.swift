/// The families of events that programs have written to a log. It only grows.
///
/// It stands before the events of the active segment, and each roll copies it to the next. So a reader finds it at once, and
/// no prune takes it.
struct NameCatalog: Equatable, Sendable {
    private(set) var families: [EventFamily] = []

    /// Nil if it holds all that they say.
    func adding(_ offered: [EventFamily]) -> NameCatalog? {
        var larger = self
        for family in offered {
            if let index = larger.families.firstIndex(where: family.isSame) {
                larger.families[index] = larger.families[index].joining(family)
            } else {
                larger.families.append(family)
            }
        }
        return larger == self ? nil : larger
    }

    /// The stored types that mean the same as one of these, since one was renamed to the other.
    func otherNames(of types: [String]) -> [String] {
        families.flatMap { family in
            let latest = types.map { family.renames[$0] ?? $0 }
            return family.renames.filter { latest.contains($0.value) }.flatMap { [$0.key, $0.value] }
        }
    }

    /// - Parameter next: The next free position.
    func frame(before next: Int) -> Frame {
        Frame(.eventNames, first: next) { body in
            for family in families {
                let renames = family.renames.sorted { $0.key < $1.key }
                body.append(counted: family.swiftName)
                for list in [family.types, renames.map(\.key), renames.map(\.value)] { body.append(list: list) }
            }
        }
    }
}

extension NameCatalog {
    /// Nil if the frame is not intact.
    init?(_ frame: Frame) {
        let parsed = frame.parseBody { reader in
            var families: [EventFamily] = []
            while !reader.rest.isEmpty {
                let swiftName = try reader.countedText()
                let types = try reader.textList()
                let renames = Dictionary(zip(try reader.textList(), try reader.textList())) { first, _ in first }
                families.append(EventFamily(swiftName: swiftName, types: types, renames: renames))
            }
            return families
        }
        guard frame.header.kind == .eventNames, let parsed else { return nil }
        families = parsed
    }
}
