import EventStore

/// CloudEvents 1.0 in the JSON event format.
///
/// `source` is the stream. A loaded CloudEvent keeps its other attributes, `specversion` among them, as metadata.
package enum CloudEvent {
    /// Appends the event, without a line break.
    ///
    /// Metadata that makes valid attributes is printed as such, and the rest as JSON text in the attribute `metadata`.
    /// An event that did not come as a CloudEvent also gets `position`, and `tags` as JSON text.
    ///
    /// - Parameter data: Compact JSON to send instead of the event's own data.
    package static func write(_ event: RecordedEvent, data: Bytes? = nil, to output: inout ByteBuffer) {
        JSON { EventLine.writeMetadata(of: event, to: &$0) }.withSlice { metadata in
            let wasCloudEvent = metadata.member("specversion") != nil
            output.append(literal: #"{"specversion":"1.0","id":"#)
            event.id.withBytes { writeName($0, to: &output) }
            output.append(literal: #","source":""#)
            writeSource(event.streamBytes, wasSource: wasCloudEvent, to: &output)
            output.append(literal: #"","type":"#)
            writeName(event.typeBytes, to: &output)
            output.append(literal: #","time":""#)
            event.time.write(to: &output)
            output.append(literal: "\"")
            if !wasCloudEvent { writeOwnAttributes(of: event, to: &output) }

            let isNull = JSONSlice(validated: event.dataBytes).kind == .null
            let hasExplicitNull =
                metadata.member("data")?.kind == .null && metadata.member("data_base64")?.kind != .string
            let payload = wasCloudEvent && isNull && !hasExplicitNull ? nil : data ?? event.dataBytes
            let attributes = metadata.members.filter { key, value in
                if key.hasText("specversion") || wasCloudEvent && key.hasText("data") && value.kind == .null {
                    return false
                }
                // Binary data has no fields, so none of it is left when only some fields are sent. Nor does a schema hold.
                return data == nil || !key.hasText("data_base64") && !(wasCloudEvent && key.hasText("dataschema"))
            }
            writeAttributes(attributes, wasCloudEvent: wasCloudEvent, payload: payload, to: &output)
            if let payload {
                output.append(literal: #","data":"#)
                output.append(payload)
            }
        }
        output.append(literal: "}")
    }

    private static func writeOwnAttributes(of event: RecordedEvent, to output: inout ByteBuffer) {
        // A string, since an attribute's integers have 32 bits.
        output.append(literal: #","position":""#)
        output.append(decimal: event.position)
        output.append(literal: #"","datacontenttype":"application/json""#)
        guard event.tagCount > 0 else { return }
        output.append(literal: #","tags":"#)
        writeAsText(JSON { EventLine.writeTags(of: event, to: &$0) }, to: &output)
    }

    private static func writeAttributes(
        _ members: [Row.Member], wasCloudEvent: Bool, payload: Bytes?, to output: inout ByteBuffer
    ) {
        func isOurs(_ attribute: Attribute?, named name: Bytes) -> Bool {
            switch attribute {
            case .id, .source, .type, .time, .data: true
            case .datacontenttype: !wasCloudEvent
            case .dataBase64: payload != nil
            case nil: !wasCloudEvent && (name.spells("position") || name.spells("tags") || name.spells("metadata"))
            default: false
            }
        }
        // Under a content type other than JSON, the data must be a string. Without one, it is JSON.
        let needsJSON = payload.map { ![.string, .null].contains(JSONSlice(validated: $0).kind) } ?? false
        var attributes: [Row.Member] = []
        var rest: [Row.Member] = []
        var taken = NameTable()
        for member in members {
            let value = member.value
            let fits = member.key.withText { name in
                let attribute = Attribute(named: name)
                guard !isOurs(attribute, named: name), fault(of: attribute, named: name, value) == nil else {
                    return false
                }
                if value.kind == .string, !value.withText(isAllowedText) { return false }
                if needsJSON, attribute == .datacontenttype, value.string.map(declaresJSON) == false { return false }
                return taken.intern(name) == attributes.count
            }
            if fits { attributes.append(member) } else { rest.append(member) }
        }
        if !rest.isEmpty, let rival = attributes.firstIndex(where: { $0.key.hasText("metadata") }) {
            rest.append(attributes.remove(at: rival))
        }
        for (key, value) in attributes {
            output.append(literal: #",""#)
            key.withText { output.append($0) }
            output.append(literal: #"":"#)
            output.append(value.bytes)
        }
        guard !rest.isEmpty else { return }
        let others = JSON { text in
            var object = ObjectWriter(to: &text)
            for member in rest { object.add(member, to: &text) }
            object.end(to: &text)
        }
        output.append(literal: #","metadata":"#)
        writeAsText(others, to: &output)
    }

    /// JSON text as a string. What no attribute may hold is spelled with JSON's own escapes.
    private static func writeAsText(_ json: JSON, to output: inout ByteBuffer) {
        guard !json.bytes.withUnsafeBytes(isAllowedText) else {
            return json.bytes.withUnsafeBytes { JSONString.write($0, to: &output) }
        }
        let parts = json.description.unicodeScalars.map { scalar in
            isAllowed(scalar)
                ? String(scalar)
                : scalar.utf16.map { #"\u"# + String(0x10000 + Int($0), radix: 16).dropFirst() }.joined()
        }
        JSONString.write(parts.joined(), to: &output)
    }

    /// An id or a type. What no attribute may hold becomes `\u{a}`. Text that already reads so has its backslash spelled
    /// the same way, so that two names never become one.
    private static func writeName(_ name: Bytes, to output: inout ByteBuffer) {
        let mimicsEscape = name.firstIndex(ofByte: UInt8(ascii: "\\")) != nil && name.text.contains(#"\u{"#)
        guard mimicsEscape || !isAllowedText(name) else { return JSONString.write(name, to: &output) }
        let parts = name.text.unicodeScalars.map {
            isAllowed($0) && $0 != "\\" ? String($0) : #"\u{\#(String($0.value, radix: 16))}"#
        }
        JSONString.write(parts.joined(), to: &output)
    }

    /// A stream that is no URI reference is percent-encoded. So is one with a `%`, which could be taken for another
    /// stream's encoding, unless it came as a source.
    private static func writeSource(_ stream: Bytes, wasSource: Bool, to output: inout ByteBuffer) {
        if isStrictURIReference(stream), wasSource || !stream.contains(UInt8(ascii: "%")) {
            return output.append(stream)
        }
        for byte in stream {
            if byte.isLetter || byte.isDigit || byte.isOne(of: "-._~/") {
                output.append(byte)
            } else {
                output.append(utf8: (byte < 16 ? "%0" : "%") + String(byte, radix: 16, uppercase: true))
            }
        }
    }
}
