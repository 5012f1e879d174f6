import EventStore

extension CloudEvent {
    /// The members that the specification names.
    enum Attribute: UInt16 {
        case specversion, id, source, type, subject, time, dataschema, datacontenttype, data
        case dataBase64

        @inline(__always) init?(named name: Bytes) {
            switch name.count {
            case 2 where name.spells("id"): self = .id
            case 4 where name.spells("type"): self = .type
            case 4 where name.spells("time"): self = .time
            case 4 where name.spells("data"): self = .data
            case 6 where name.spells("source"): self = .source
            case 7 where name.spells("subject"): self = .subject
            case 10 where name.spells("dataschema"): self = .dataschema
            case 11 where name.spells("specversion"): self = .specversion
            case 11 where name.spells("data_base64"): self = .dataBase64
            case 15 where name.spells("datacontenttype"): self = .datacontenttype
            default: return nil
            }
        }

        fileprivate var bit: UInt16 { 1 << rawValue }
    }

    /// Checks one event's members against the specification. It is used again for the next, which spares it allocating.
    struct Check: ~Copyable {
        private var seen: UInt16 = 0
        /// Those that are not null.
        private var present: UInt16 = 0
        private var extensions = NameTable()
        private var firstFault: String?

        /// Returns the attribute of that name, if there is one.
        mutating func see(_ name: Bytes, _ value: JSONSlice) -> Attribute? {
            let attribute = Attribute(named: name)
            let isRepeated = attribute.map { seen & $0.bit != 0 } ?? isRepeated(extension: name)
            if let attribute {
                seen |= attribute.bit
                if value.kind != .null { present |= attribute.bit }
            }
            if let fault = isRepeated ? "appears twice" : CloudEvent.fault(of: attribute, named: name, value) {
                firstFault = firstFault ?? "\(name.excerpt) \(fault)"
            }
            return attribute
        }

        private mutating func isRepeated(extension name: Bytes) -> Bool {
            let known = extensions.count
            return extensions.intern(name) < known
        }

        /// Throws unless the members that it has seen make an event.
        mutating func finish() throws {
            let (present, fault) = (present, firstFault.take())
            (seen, self.present) = (0, 0)
            if extensions.count > 0 { extensions.removeAll() }

            func invalid(_ cause: String) -> EventStoreError { .invalid("not a valid CloudEvent: " + cause) }
            if let missing = CloudEvent.required.first(where: { present & $0.bit == 0 }) {
                throw invalid("it has no '\(missing)'")
            }
            if present & Attribute.data.bit != 0, present & Attribute.dataBase64.bit != 0 {
                throw invalid("it has both 'data' and 'data_base64'")
            }
            if let fault { throw invalid(fault) }
        }
    }

    private static let required: [Attribute] = [.specversion, .id, .source, .type]

    /// What is wrong with a member, or nil if nothing is. Without an attribute, it is an extension.
    static func fault(of attribute: Attribute?, named name: Bytes, _ value: JSONSlice) -> String? {
        @inline(__always) func requireString(_ shape: StaticString, _ isValid: (Bytes) -> Bool) -> String? {
            let fits = value.kind == .null || value.kind == .string && value.withText(isValid)
            return fits ? nil : "must be \(shape), not \(value.bytes.excerpt)"
        }
        switch attribute {
        case .specversion: return requireString(#""1.0""#) { $0.spells("1.0") }
        case .id, .type, .subject: return requireString("a string with something in it") { !$0.isEmpty }
        case .source: return requireString("a URI reference", isURIReference)
        case .dataschema: return requireString("an absolute URI") { isURIReference($0) && scheme(of: $0) != nil }
        case .datacontenttype: return requireString("a media type such as text/plain", isMediaType)
        case .time: return requireString("an RFC 3339 time") { Timestamp(rfc3339: $0) != nil && !$0[10].isBlank }
        case .dataBase64: return requireString("Base64", isBase64)
        case .data: return nil
        case nil: return fault(ofExtension: name, value)
        }
    }

    private static func fault(ofExtension name: Bytes, _ value: JSONSlice) -> String? {
        guard !name.isEmpty, name.allSatisfy({ $0.isDigit || $0.isLetter && $0 == $0.lowercased }) else {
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
                return byte.isLetter || byte.isDigit || byte.isOne(of: "-._~:/?#[]@!$&'()*+,;=")
            }
            return text.dropFirst(index + 1).prefix(2).count { Character(Unicode.Scalar($0)).isHexDigit } == 2
        }
        let firstSegment = text.prefix { !$0.isOne(of: "/?#") }
        return !text.isEmpty && isSpelledRight && (!firstSegment.contains(UInt8(ascii: ":")) || scheme(of: text) != nil)
    }

    /// What is printed also keeps to the places where RFC 3986 allows brackets, `#`, `@` and a port.
    static func isStrictURIReference(_ text: Bytes) -> Bool {
        guard isURIReference(text), text.count(where: { $0 == UInt8(ascii: "#") }) <= 1 else { return false }
        var cursor = TextCursor(Bytes(rebasing: text.dropFirst(scheme(of: text).map { $0.count + 1 } ?? 0)))
        if let authority = cursor.attempt({ $0.take("/") && $0.take("/") ? $0.take { !$0.isOne(of: "/?#") } : nil }) {
            guard isAuthority(authority) else { return false }
        }
        cursor.take { !$0.isOne(of: "[]") }
        return cursor.isAtEnd
    }

    private static func isAuthority(_ text: Bytes) -> Bool {
        var cursor = TextCursor(text)
        _ = cursor.attempt { user in
            user.take { !$0.isOne(of: "@[]") }
            return user.take("@") ? () : nil
        }
        if cursor.take("[") {
            let address = cursor.take { Character(Unicode.Scalar($0)).isHexDigit || $0.isOne(of: ":.") }
            guard address.count(where: { $0 == UInt8(ascii: ":") }) >= 2, cursor.take("]") else { return false }
        } else {
            cursor.take { !$0.isOne(of: ":@[]") }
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
        let scheme = cursor.take { $0.isLetter || $0.isDigit || $0.isOne(of: "+-.") }
        return scheme.first?.isLetter == true && cursor.take(":") ? scheme : nil
    }

    private static func isMediaType(_ text: Bytes) -> Bool {
        func isToken(_ byte: UInt8) -> Bool { byte > 0x20 && byte < 0x7F && !byte.isOne(of: #"()<>@,;:\"/[]?="#) }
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
