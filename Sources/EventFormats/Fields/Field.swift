import EventStore

/// A place in an event: `type`, `stream`, `id`, `data.a.b` or `metadata.a`.
package struct Field: Hashable, Sendable, CustomStringConvertible {
    package enum Root: String, Sendable {
        case type, stream, id, data, metadata
        /// All of an event's tags, as an array. Analytics keeps a column of them, and no user can name it as a field.
        case tags

        package static var named: [Root] { [.type, .stream, .id, .data, .metadata] }

        package init?(named name: String) {
            guard let root = Root(rawValue: name), root != .tags else { return nil }
            self = root
        }
    }

    /// What a field holds in one event. It borrows from the event, or from the scratch buffer.
    package struct Value {
        package let kind: JSONSlice.Kind
        /// A string's unescaped text, or the JSON of any other value.
        package let text: Bytes

        package init(kind: JSONSlice.Kind, text: Bytes) {
            self.kind = kind
            self.text = text
        }

        /// A string with escapes is spelled out at the end of `scratch`.
        @inline(__always)
        package init(_ json: JSONSlice, scratch: inout ByteBuffer) {
            self.init(kind: json.kind, text: json.kind == .string ? json.text(unescapingInto: &scratch) : json.bytes)
        }
    }

    package let root: Root
    /// Below `data` or `metadata`. Empty for the whole value.
    package let path: JSONPath

    /// The whole of a root.
    package init(root: Root) {
        self.root = root
        path = JSONPath("")
    }

    package init(_ text: String) throws {
        let parts = text.splitOnce(at: ".")
        let head = parts?.before ?? text
        guard let root = Root(named: head), parts == nil || (root == .data || root == .metadata), parts?.after != ""
        else {
            let near = Suggestion.closest(to: head, among: Root.named.map(\.rawValue)).flatMap {
                $0 == head ? nil : $0
            }
            let guess = near.map { $0 + text.dropFirst(head.count) } ?? "data.\(text)"
            let hint = Root(named: head) == nil && !text.isEmpty ? "; did you mean \(guess)?" : ""
            throw EventStoreError.invalid("'\(text)' is not a field: type, stream, id, data.KEY or metadata.KEY\(hint)")
        }
        self.root = root
        path = JSONPath(parts?.after ?? "")
    }

    package var description: String { path.text.isEmpty ? root.rawValue : "\(root.rawValue).\(path.text)" }

    /// Whether a scan must read more than envelopes to find the value.
    package var needsPayload: Bool { root == .data || root == .metadata }

    /// The value, or nil if the event lacks the field. It is valid until `scratch` is used again.
    package func value(in event: RecordedEvent, scratch: inout ByteBuffer) -> Value? {
        scratch.truncate()
        switch root {
        case .type: return Value(kind: .string, text: event.typeBytes)
        case .stream: return Value(kind: .string, text: event.streamBytes)
        case .id:
            event.writeID(to: &scratch)
            return Value(kind: .string, text: scratch.bytes)
        case .tags:
            EventLine.writeTags(of: event, to: &scratch)
            return Value(kind: .array, text: scratch.bytes)
        case .data: return value(in: event.dataBytes, scratch: &scratch)
        case .metadata where event.role.isFromServer:
            EventLine.writeMetadata(of: event, to: &scratch)
            // Room for the unescaped text is made first, so that the printed metadata stays where it is.
            scratch.reserve(scratch.count)
            return value(in: scratch.bytes, scratch: &scratch)
        case .metadata: return value(in: event.metadataBytes, scratch: &scratch)
        }
    }

    private func value(in json: Bytes, scratch: inout ByteBuffer) -> Value? {
        guard !json.isEmpty, let found = path.find(in: JSONSlice(validated: json)) else { return nil }
        return Value(found, scratch: &scratch)
    }
}

extension JSONSlice {
    /// A string's text: in place, or appended to `scratch` if it has escapes.
    @inline(__always)
    func text(unescapingInto scratch: inout ByteBuffer) -> Bytes {
        guard mayHaveEscapes, contents.firstIndex(ofByte: UInt8(ascii: "\\")) != nil else { return contents }
        let start = scratch.count
        JSONString.unescape(contents, to: &scratch)
        return scratch[start..<scratch.count]
    }
}
