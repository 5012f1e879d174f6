/// The first place where two values differ in meaning.
///
/// Key order, white space, escapes and the spelling of numbers carry no meaning. Text compares by its UTF-8 bytes.
package struct JSONDifference {
    /// Keys and array indexes, from the outside in. It is empty when the values differ as wholes.
    package private(set) var path: [String] = []
    /// What each side holds there, or nil if it holds nothing. Both are borrowed from the compared values.
    package let left: JSONSlice?
    package let right: JSONSlice?

    /// Returns nil for equal values. Members are visited in the order of their keys.
    package static func first(between left: JSONSlice?, and right: JSONSlice?) -> JSONDifference? {
        let whole = JSONDifference(left: left, right: right)
        guard let left, let right, left.kind == right.kind else { return whole }
        if left.bytes.hasSameBytes(as: right.bytes) { return nil }
        switch left.kind {
        case .object: return first(betweenMembers: left.sortedMembers, and: right.sortedMembers)
        case .array: return first(betweenElements: left.elements, and: right.elements)
        default: return left.canonicalBytes == right.canonicalBytes ? nil : whole
        }
    }

    private static func first(betweenElements left: JSONSlice.Elements, and right: JSONSlice.Elements) -> Self? {
        var left = left
        var right = right
        var index = 0
        while true {
            let one = left.next()
            let other = right.next()
            if one == nil && other == nil { return nil }
            if let difference = first(between: one, and: other) { return difference.inside(String(index)) }
            index += 1
        }
    }

    private static func first(betweenMembers left: [SortedMember], and right: [SortedMember]) -> Self? {
        for index in 0..<max(left.count, right.count) {
            var one = index < left.count ? left[index] : nil
            var other = index < right.count ? right[index] : nil
            if let oneKey = one?.order, let otherKey = other?.order, oneKey != otherKey {
                // The other side lacks the key that sorts first.
                if oneKey.lexicographicallyPrecedes(otherKey) { other = nil } else { one = nil }
            }
            if let difference = first(between: one?.value, and: other?.value) {
                return difference.inside((one ?? other)?.key.string ?? "")
            }
        }
        return nil
    }

    private func inside(_ step: String) -> JSONDifference {
        var outer = self
        outer.path.insert(step, at: 0)
        return outer
    }
}
