/// Compares two values of any type in full, and says where they differ.
///
/// A type that is `Equatable` decides for itself, so it is judged by its meaning and not by its layout in memory. Any other
/// is equal if all its parts are.
struct ValueComparison {
    /// The objects that have been entered. They may refer to each other in a circle.
    private var entered: Set<ObjectIdentifier> = []
    private var comparisons: [ObjectIdentifier: Shortcut] = [:]

    /// What is known of a type. Casts to protocols are slow, and a large state has few types.
    private struct Shortcut {
        let equatable: (any Equatable.Type)?
        let collection: (any ComparedByElement.Type)?
    }

    /// The path to the first property that differs, as in `.items[…].price`. Nil if none does.
    mutating func difference(_ left: Any, _ right: Any) -> String? {
        let shortcut = shortcut(for: type(of: left))
        let isEqual = shortcut.equatable?.areEqual(left, right)
        if isEqual == true { return nil }
        // NaN equals nothing, so whatever holds one has to be compared part by part.
        if isEqual == false, (left as? any FloatingPoint)?.isNaN == true, (right as? any FloatingPoint)?.isNaN == true {
            return nil
        }
        if let collection = shortcut.collection { return collection.difference(left, right, using: &self) }

        let ours = Mirror(reflecting: left)
        let theirs = Mirror(reflecting: right)
        guard ours.children.count == theirs.children.count, ours.displayStyle != .set else { return "" }
        if ours.displayStyle == .class, !entered.insert(ObjectIdentifier(left as AnyObject)).inserted { return nil }
        if ours.children.isEmpty, ours.superclassMirror == nil {
            let isOtherCase = ours.displayStyle == .enum && "\(left)" != "\(right)"
            return isEqual == false || isOtherCase ? "" : nil
        }
        return difference(ofParts: ours, theirs)
    }

    private mutating func difference(ofParts ours: Mirror, _ theirs: Mirror) -> String? {
        for (one, other) in zip(ours.children, theirs.children) {
            guard one.label == other.label else { return "" }
            guard let path = difference(one.value, other.value) else { continue }
            return (ours.displayStyle == .optional ? "" : one.label.map { ".\($0)" } ?? "[…]") + path
        }
        guard let ourBase = ours.superclassMirror, let theirBase = theirs.superclassMirror else { return nil }
        return difference(ofParts: ourBase, theirBase)
    }

    private mutating func shortcut(for type: Any.Type) -> Shortcut {
        if let known = comparisons[ObjectIdentifier(type)] { return known }
        let found = Shortcut(equatable: type as? any Equatable.Type, collection: type as? any ComparedByElement.Type)
        comparisons[ObjectIdentifier(type)] = found
        return found
    }
}

extension Equatable {
    fileprivate static func areEqual(_ left: Any, _ right: Any) -> Bool { left as? Self == right as? Self }
}

/// A collection whose elements are paired up without a mirror.
private protocol ComparedByElement {
    static func difference(_ left: Any, _ right: Any, using comparison: inout ValueComparison) -> String?
}

extension Array: ComparedByElement {
    fileprivate static func difference(_ left: Any, _ right: Any, using comparison: inout ValueComparison) -> String? {
        guard let left = left as? Self, let right = right as? Self, left.count == right.count else { return "" }
        for (one, other) in zip(left, right) {
            if let path = comparison.difference(one, other) { return "[…]" + path }
        }
        return nil
    }
}

extension Dictionary: ComparedByElement {
    fileprivate static func difference(_ left: Any, _ right: Any, using comparison: inout ValueComparison) -> String? {
        guard let left = left as? Self, let right = right as? Self, left.count == right.count else { return "" }
        for (key, one) in left {
            guard let other = right[key] else { return "" }
            if let path = comparison.difference(one, other) { return "[…]" + path }
        }
        return nil
    }
}
