import EventFormats
import EventStore

/// One value that differs between two JSON documents.
package struct JSONChange {
    /// Keys, as JSON strings, and indexes, as numbers, from the outside in.
    package var path: [JSON]

    /// Nil on the side that lacks the value.
    package let before: JSON?
    package let after: JSON?

    package var dottedPath: String { path.map { $0.string ?? $0.description }.joined(separator: ".") }

    func inside(_ key: String) -> JSONChange { JSONChange(path: [.string(key)] + path, before: before, after: after) }

    /// The first difference in the order of the keys. Indexes in its path are strings too.
    static func first(from before: JSON, to after: JSON) -> JSONChange? {
        before.withSlice { before in
            after.withSlice { after in
                JSONDifference.first(between: before, and: after).map { found in
                    JSONChange(path: found.path.map(JSON.string), from: found.left, to: found.right)
                }
            }
        }
    }

    /// Every difference. Applied in order they turn `before` into `after`, since arrays change length only at the end.
    package static func all(from before: JSON?, to after: JSON?) -> [JSONChange] {
        guard let before, let after else {
            return before == after ? [] : [JSONChange(path: [], before: before, after: after)]
        }
        var changes: [JSONChange] = []
        before.withSlice { before in after.withSlice { collect(before, $0, at: [], into: &changes) } }
        return changes
    }

    private static func collect(
        _ before: JSONSlice?, _ after: JSONSlice?, at path: @autoclosure () -> [JSON], into changes: inout [JSONChange]
    ) {
        guard let before, let after, before.kind == after.kind else {
            return changes.append(JSONChange(path: path(), from: before, to: after))
        }
        guard !sameBytes(before.bytes, after.bytes) else { return }
        switch before.kind {
        case .object:
            var old = Dictionary(before.members.map { (Array($0.key.bytes), $0.value) }) { first, _ in first }
            for (key, value) in after.members {
                collect(old.removeValue(forKey: Array(key.bytes)), value, at: path() + [JSON(key)], into: &changes)
            }
            for (key, value) in before.members where old[Array(key.bytes)] != nil {
                collect(value, nil, at: path() + [JSON(key)], into: &changes)
            }
        case .array:
            let old = Array(before.elements)
            let new = Array(after.elements)
            for index in Array(new.indices) + old.indices.dropFirst(new.count).reversed() {
                collect(
                    index < old.count ? old[index] : nil, index < new.count ? new[index] : nil,
                    at: path() + [.number(index)], into: &changes)
            }
        default:
            if !before.isEquivalent(to: after) { changes.append(JSONChange(path: path(), from: before, to: after)) }
        }
    }
}

extension JSONChange {
    fileprivate init(path: [JSON], from before: JSONSlice?, to after: JSONSlice?) {
        self.init(path: path, before: before.map { JSON($0) }, after: after.map { JSON($0) })
    }
}
