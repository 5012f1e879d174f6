import EventStore

extension CloudEvent {
    /// Throws unless `event` meets the specification.
    static func check(_ event: JSONSlice) throws {
        func isPresent(_ name: String) -> Bool { event.member(name).map { $0.kind != .null } ?? false }
        func invalid(_ cause: String) -> EventStoreError { .invalid("not a valid CloudEvent: " + cause) }

        if let missing = ["specversion", "id", "source", "type"].first(where: { !isPresent($0) }) {
            throw invalid("it has no '\(missing)'")
        }
        if isPresent("data") && isPresent("data_base64") { throw invalid("it has both 'data' and 'data_base64'") }
        var seen: Set<String> = []
        for (key, value) in event.members {
            let name = key.string ?? ""
            guard seen.insert(name).inserted else { throw invalid("\(key.contents.excerpt) appears twice") }
            if name != "data", let fault = fault(ofAttribute: name, value) {
                throw invalid("\(key.contents.excerpt) \(fault)")
            }
        }
    }

    /// What is wrong with an attribute, or nil if nothing is.
    static func fault(ofAttribute name: String, _ value: JSONSlice) -> String? {
        func requireString(_ shape: String, _ isValid: (Bytes) -> Bool) -> String? {
            let fits = value.kind == .null || value.kind == .string && value.withText(isValid)
            return fits ? nil : "must be \(shape), not \(value.bytes.excerpt)"
        }
        switch name {
        case "specversion": return requireString(#""1.0""#) { $0.elementsEqual("1.0".utf8) }
        case "id", "type", "subject": return requireString("a string with something in it") { !$0.isEmpty }
        case "source": return requireString("a URI reference", isURIReference)
        case "dataschema": return requireString("an absolute URI") { isURIReference($0) && scheme(of: $0) != nil }
        case "datacontenttype": return requireString("a media type such as text/plain", isMediaType)
        case "time": return requireString("an RFC 3339 time") { Timestamp(rfc3339: $0) != nil && !$0[10].isBlank }
        case "data_base64": return requireString("Base64", isBase64)
        default: return fault(ofExtension: name, value)
        }
    }

    private static func fault(ofExtension name: String, _ value: JSONSlice) -> String? {
        guard !name.isEmpty, name.utf8.allSatisfy({ $0.isDigit || $0.isLetter && $0 == $0.lowercased }) else {
            return "is no attribute name: those have only lower-case letters and digits"
        }
        let fits =
            value.kind == .number ? Int32(value.bytes.text) != nil : value.kind != .array && value.kind != .object
        return fits ? nil : "must be a string, a boolean or a 32-bit integer"
    }

    /// RFC 3986, as far as its characters, escapes and scheme go.
    static func isURIReference(_ text: Bytes) -> Bool {
        let isSpelledRight = text.indices.allSatisfy { index in
            let byte = text[index]
            guard byte == UInt8(ascii: "%") else {
                return byte.isLetter || byte.isDigit || "-._~:/?#[]@!$&'()*+,;=".utf8.contains(byte)
            }
            return text.dropFirst(index + 1).prefix(2).count { Character(Unicode.Scalar($0)).isHexDigit } == 2
        }
        let firstSegment = text.prefix { !"/?#".utf8.contains($0) }
        return !text.isEmpty && isSpelledRight && (!firstSegment.contains(UInt8(ascii: ":")) || scheme(of: text) != nil)
    }

    /// What is printed also keeps to the places where RFC 3986 allows brackets, `#`, `@` and a port.
    static func isStrictURIReference(_ text: Bytes) -> Bool {
        guard isURIReference(text), text.count(where: { $0 == UInt8(ascii: "#") }) <= 1 else { return false }
        var cursor = TextCursor(Bytes(rebasing: text.dropFirst(scheme(of: text).map { $0.count + 1 } ?? 0)))
        if let authority = cursor.attempt({ $0.take("/") && $0.take("/") ? $0.take { !"/?#".utf8.contains($0) } : nil })
        {
            guard isAuthority(authority) else { return false }
        }
        cursor.take { !"[]".utf8.contains($0) }
        return cursor.isAtEnd
    }

    private static func isAuthority(_ text: Bytes) -> Bool {
        var cursor = TextCursor(text)
        _ = cursor.attempt { user in
            user.take { !"@[]".utf8.contains($0) }
            return user.take("@") ? () : nil
        }
        if cursor.take("[") {
            let address = cursor.take { Character(Unicode.Scalar($0)).isHexDigit || ":.".utf8.contains($0) }
            guard address.count(where: { $0 == UInt8(ascii: ":") }) >= 2, cursor.take("]") else { return false }
        } else {
            cursor.take { !":@[]".utf8.contains($0) }
        }
        if cursor.take(":") { cursor.take(while: \.isDigit) }
        return cursor.isAtEnd
    }

    /// An attribute's string holds no control character, and nothing that Unicode calls a noncharacter.
    static func isAllowed(_ scalar: Unicode.Scalar) -> Bool {
        !(scalar.value < 0x20 || (0x7F...0x9F).contains(scalar.value) || scalar.properties.isNoncharacterCodePoint)
    }

    static func isAllowedText(_ text: Bytes) -> Bool {
        text.allSatisfy { (0x20..<0x7F).contains($0) } || text.text.unicodeScalars.allSatisfy(isAllowed)
    }

    static func declaresJSON(_ mediaType: String) -> Bool {
        let name = mediaType.prefix { $0 != ";" && $0 != " " }.lowercased()
        return name.hasSuffix("/json") || name.hasSuffix("+json")
    }

    private static func scheme(of text: Bytes) -> Bytes? {
        var cursor = TextCursor(text)
        let scheme = cursor.take { $0.isLetter || $0.isDigit || "+-.".utf8.contains($0) }
        return scheme.first?.isLetter == true && cursor.take(":") ? scheme : nil
    }

    private static func isMediaType(_ text: Bytes) -> Bool {
        func isToken(_ byte: UInt8) -> Bool { byte > 0x20 && byte < 0x7F && !#"()<>@,;:\"/[]?="#.utf8.contains(byte) }
        var cursor = TextCursor(text)
        guard !cursor.take(while: isToken).isEmpty, cursor.take("/"), !cursor.take(while: isToken).isEmpty else {
            return false
        }
        cursor.skipBlanks()
        return cursor.isAtEnd || cursor.take(";")
    }

    private static func isBase64(_ text: Bytes) -> Bool {
        let padding = text.drop { $0.isLetter || $0.isDigit || $0 == UInt8(ascii: "+") || $0 == UInt8(ascii: "/") }
        return text.count.isMultiple(of: 4) && padding.count <= 2 && padding.allSatisfy { $0 == UInt8(ascii: "=") }
    }
}
