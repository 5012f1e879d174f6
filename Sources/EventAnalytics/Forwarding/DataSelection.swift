import EventFormats
import EventStore

/// Keeps some fields of an event's data, where they were, and drops the rest.
package struct DataSelection {
    let fields: [Field]
    /// Dotted paths below `data`.
    private let paths: [[UInt8]]

    /// Takes fields such as `data.user.id`. The `data.` may be left out.
    package init(fields: [String]) throws {
        self.fields = try fields.map { name in
            let head = name.splitOnce(at: ".")?.before ?? name
            let field = try Field(Field.Root(named: head) == nil ? "data.\(name)" : name)
            guard field.root == .data, !field.path.text.isEmpty else {
                throw EventStoreError(.invalidInput, "'\(name)' is not a field inside the data, such as data.total")
            }
            return field
        }
        paths = self.fields.map { Array($0.path.text.utf8) }
    }

    /// Data with none of the fields becomes `{}`.
    package func apply(to data: JSONSlice) -> JSON { Self.keep(paths, of: data) ?? [:] }

    private static func keep(_ paths: [[UInt8]], of value: JSONSlice) -> JSON? {
        guard !paths.isEmpty else { return nil }
        let children: [(key: String, value: JSONSlice)] =
            value.members.map { ($0.key.string ?? "", $0.value) } + value.elements.enumerated().map { ("\($0)", $1) }
        // A key that itself holds dots matches first, and then its path leads nowhere else.
        let deeper = paths.filter { path in !children.contains { $0.key.utf8.elementsEqual(path) } }
        let kept = children.map { key, child -> JSON? in
            if paths.contains(Array(key.utf8)) { return JSON(child) }
            let prefix = Array("\(key).".utf8)
            return keep(deeper.filter { $0.starts(with: prefix) }.map { Array($0[prefix.count...]) }, of: child)
        }
        guard let last = kept.lastIndex(where: { $0 != nil }) else { return nil }
        // Nulls stand in for dropped elements, so that the kept ones keep their indexes.
        if value.kind == .array { return JSON(elements: kept[...last].map { $0 ?? .null }) }
        return JSON(members: zip(children, kept).compactMap { child, json in json.map { (child.key, $0) } })
    }
}
