/// What the Swift runtime knows of a type: its fields or its cases.
///
/// `Mirror` shows only what one value holds, so it misses the element type of an empty array and the other cases of an
/// enum. This reads the type's metadata instead, whose layout Swift's ABI fixes.
package struct RuntimeType {
    private enum Kind: Int {
        case structure = 0x200
        case enumeration = 0x201
        case tuple = 0x301
    }

    let type: Any.Type

    package init(_ type: Any.Type) { self.type = type }

    var isEnum: Bool { kind == .enumeration }

    /// The name with its module and enclosing types. It is the same in every run.
    package var fullName: String {
        // A private or local type's name holds an address, as in "App.(unknown context at $55d0c8).Total".
        guard isPrivate else { return runtimeName }
        let parts = runtimeName.split(separator: "$", omittingEmptySubsequences: false)
        return String(parts[0]) + parts.dropFirst().map { $0.drop(while: \.isHexDigit) }.joined()
    }

    /// Tells it from every other type of one build.
    var identity: String { isPrivate ? shape : fullName }

    /// Describes the type and all types in it. It changes with any name, property or case, however deep.
    package var shape: String {
        var text = ""
        var seen = Set<ObjectIdentifier>()
        describe(into: &text, seen: &seen, depth: 0)
        return text
    }

    /// The path to each optional property, through structs and collections. It holds no type's name, so it outlasts
    /// renaming a type or a module.
    var optionalPaths: [String] { optionalPaths(within: []) }

    private func optionalPaths(within outer: [ObjectIdentifier]) -> [String] {
        guard !isEnum, outer.count < 32, !outer.contains(ObjectIdentifier(type)) else { return [] }
        return parts.flatMap { name, part -> [String] in
            guard let part else { return [] }
            let inner = RuntimeType(part).optionalPaths(within: outer + [ObjectIdentifier(type)])
            return (part is any ExpressibleByNilLiteral.Type ? [name] : []) + inner.map { "\(name).\($0)" }
        }
    }

    /// Every value of an enum that has no associated values. Nil for any other type.
    static func allCases<Enum>(of type: Enum.Type) -> [Enum]? {
        let runtime = RuntimeType(type)
        guard runtime.isEnum, let descriptor = runtime.descriptor, descriptor.number(at: 20) & 0xFF_FFFF == 0 else {
            return nil
        }
        // Such an enum is stored as the number of its case.
        return (0..<descriptor.number(at: 24)).map { number in
            withUnsafeBytes(of: UInt64(number).littleEndian) { $0.load(as: Enum.self) }
        }
    }

    private func describe(into text: inout String, seen: inout Set<ObjectIdentifier>, depth: Int) {
        text += fullName + privateIdentity
        // The limit ends a generic type that holds an ever larger form of itself.
        guard depth < 32, seen.insert(ObjectIdentifier(type)).inserted else { return }
        text += "{"
        for (name, type) in parts {
            text += "\(name):"
            type.map(RuntimeType.init)?.describe(into: &text, seen: &seen, depth: depth + 1)
            text += ";"
        }
        text += "}"
    }

    /// Two files may each have a private type of one name. The distances from its descriptor to its code and to its
    /// fields tell them apart, and stay the same until the program is built again.
    private var privateIdentity: String {
        guard isPrivate, container == nil, kind != .tuple else { return "" }
        return descriptor.map { "@\($0.number(at: 12)),\($0.number(at: 16))" } ?? runtimeName
    }

    private var runtimeName: String { _typeName(type, qualified: true) }
    private var isPrivate: Bool { runtimeName.utf8.contains(UInt8(ascii: "$")) }

    /// A cast searches all conformances in the program, so the name is asked first. All containers are generic.
    private var container: (any Container.Type)? {
        runtimeName.hasPrefix("Swift.") && runtimeName.hasSuffix(">") ? type as? any Container.Type : nil
    }

    /// The fields, cases or elements. A case without values has no type.
    private var parts: [(name: String, type: Any.Type?)] {
        if let container { return container.elementTypes.map { ("", $0) } }
        if kind == .tuple {
            return (0..<word(1)).map { ("", unsafeBitCast(word(3 + 2 * $0), to: Any.Type.self)) }
        }
        // The system's own types encode the same whatever their private fields become.
        guard !fullName.hasPrefix("Swift."), !fullName.hasPrefix("Foundation"), let descriptor,
            let fields = descriptor.pointer(at: 16)
        else { return [] }
        return (0..<fields.number(at: 12)).map { index in
            let field = fields + 16 + 12 * index
            let name = field.pointer(at: 8).map { String(cString: $0.assumingMemoryBound(to: CChar.self)) }
            return (name ?? "", field.pointer(at: 4).flatMap { resolve($0, in: descriptor) })
        }
    }

    private func resolve(_ mangled: UnsafeRawPointer, in descriptor: UnsafeRawPointer) -> Any.Type? {
        // The name ends with a zero, but a reference within it may hold zeros too.
        let name = mangled.assumingMemoryBound(to: UInt8.self)
        var length = 0
        while name[length] != 0 {
            length += 1 + (name[length] < 0x18 ? 4 : name[length] < 0x20 ? MemoryLayout<Int>.size : 0)
        }
        return _getTypeByMangledNameInContext(
            name, UInt(length), genericContext: descriptor, genericArguments: metadata + 2 * MemoryLayout<Int>.size)
    }

    private var metadata: UnsafeRawPointer { unsafeBitCast(type, to: UnsafeRawPointer.self) }
    private var kind: Kind? { Kind(rawValue: word(0)) }

    private var descriptor: UnsafeRawPointer? {
        kind == .structure || kind == .enumeration ? UnsafeRawPointer(bitPattern: word(1)) : nil
    }

    private func word(_ index: Int) -> Int {
        metadata.load(fromByteOffset: index * MemoryLayout<Int>.size, as: Int.self)
    }
}

extension UnsafeRawPointer {
    fileprivate func number(at offset: Int) -> Int { Int(load(fromByteOffset: offset, as: Int32.self)) }

    /// Metadata points with distances from the pointer's own place, and 0 is nil.
    fileprivate func pointer(at offset: Int) -> UnsafeRawPointer? {
        number(at: offset) == 0 ? nil : self + offset + number(at: offset)
    }
}

/// A generic type of the standard library that holds an app's own types.
private protocol Container {
    static var elementTypes: [Any.Type] { get }
}

extension Container where Self: Sequence {
    fileprivate static var elementTypes: [Any.Type] { [Element.self] }
}

extension Array: Container {}
extension ContiguousArray: Container {}
extension Set: Container {}
extension Dictionary: Container {}

extension Optional: Container {
    fileprivate static var elementTypes: [Any.Type] { [Wrapped.self] }
}
