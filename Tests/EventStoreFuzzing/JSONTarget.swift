import EventStore

/// Scans the input. If it is JSON, everything that trusts the scanner must cope with it, and agree on its value.
package func fuzzJSON(_ input: Bytes) throws {
    guard let scanned = try? JSONScanner.validate(input) else { return }
    precondition(String(validating: input, as: UTF8.self) != nil, "the scanner passed bytes that are not UTF-8")
    let json = JSON(scanned)
    try json.bytes.withUnsafeBytes { compact in
        let again = try JSONScanner.validate(compact)
        precondition(!again.needsCompacting && again.isEquivalent(to: scanned), "compacting changed the value")
    }
    try scanned.canonicalBytes.withUnsafeBytes { canonical in
        let again = try JSONScanner.validate(canonical)
        precondition(again.isEquivalent(to: scanned), "the canonical form has another value")
        precondition(again.canonicalBytes.elementsEqual(canonical), "the canonical form is not final")
    }
    walk(scanned)
    _ = try? json.decode([String: [Double?]].self)
    _ = try? json.decode([Sample].self)
}

private enum Sample: Decodable {
    case named(text: String, count: Int?, at: Timestamp?)
    case list([UInt8])
    case any(JSON)
}

private func walk(_ value: JSONSlice) {
    _ = (value.string, value.int, value.double, value.bool)
    if value.kind == .string { _ = value.withText { Timestamp(rfc3339: $0) } }
    for element in value.elements { walk(element) }
    for (key, member) in value.members {
        walk(key)
        walk(member)
    }
}
