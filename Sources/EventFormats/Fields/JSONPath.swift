import EventStoreBase

/// A dotted path into JSON, such as `order.items.0.sku`. A key that itself holds dots matches first.
///
/// Where an object repeats a key, the last value counts, as it does for jq and JavaScript.
package struct JSONPath: Hashable, Sendable {
    package let text: String
    private let bytes: [UInt8]

    package init(_ text: String) {
        self.text = text
        bytes = Array(text.utf8)
    }

    /// The empty path finds `root` itself.
    package func find(in root: JSONSlice) -> JSONSlice? {
        bytes.isEmpty ? root : bytes.withUnsafeBytes { Self.find($0, in: root) }
    }

    /// The first paths in an object, to suggest in place of a mistyped one.
    static func some(in object: JSONSlice, depth: Int = 4) -> [String] {
        object.members.prefix(200).flatMap { key, value in
            let name = key.string ?? ""
            return [name] + (depth > 1 ? some(in: value, depth: depth - 1).prefix(200).map { name + "." + $0 } : [])
        }
    }

    private static func find(_ path: Bytes, in value: JSONSlice) -> JSONSlice? {
        if let found = child(path, of: value) { return found }
        for dot in path.indices.reversed() where path[dot] == UInt8(ascii: ".") {
            guard let parent = child(Bytes(rebasing: path[..<dot]), of: value) else { continue }
            if let found = find(Bytes(rebasing: path[(dot + 1)...]), in: parent) { return found }
        }
        return nil
    }

    @inline(__always)
    private static func child(_ key: Bytes, of value: JSONSlice) -> JSONSlice? {
        guard value.kind == .array else { return value.lastMember(key) }
        var cursor = TextCursor(key)
        guard let index = cursor.number(digits: 1...9), cursor.isAtEnd else { return nil }
        return value.elements.dropFirst(index).first { _ in true }
    }
}
