import EventStore

extension JSONSlice {
    /// Null and an empty cell mean the same as a missing key.
    @inline(__always)
    var isAbsent: Bool { kind == .null || kind == .string && bytes.count == 2 }

    /// The text of a type, a stream or an id. A number counts as its digits, and blanks around a cell do not count.
    @inline(__always)
    func name(_ key: EnvelopeKey, isCell: Bool, in scratch: inout ByteBuffer) throws -> Bytes? {
        if isAbsent { return nil }
        let whole = try text(key, in: &scratch)
        let name = isCell ? whole.trimmingBlanks : whole
        return name.isEmpty ? nil : name
    }

    @inline(__always)
    private func text(_ key: EnvelopeKey, in scratch: inout ByteBuffer) throws -> Bytes {
        if kind == .string && !mayHaveEscapes { return contents }
        if kind == .number { return bytes }
        guard kind == .string else { throw misfit(key, "a string or a number") }
        scratch.truncate()
        // Mending it could make two different names one.
        guard JSONString.unescape(contents, to: &scratch) else { throw misfit(key, "valid Unicode") }
        return scratch.bytes
    }

    func misfit(_ key: EnvelopeKey, _ shape: String) -> InputProblem {
        InputProblem(
            "\(key.rawValue) must be \(shape), not \(bytes.excerpt); \(.map(key, path: "")) makes it an ordinary key")
    }
}

/// Reads each row's tags. Neighbouring rows often have the same ones, which are then read once.
struct TagReader {
    private let withoutOwn: [String]
    private let added: [String]
    private var lastText: [UInt8] = []
    private var lastTags: [String] = []

    init(fallback: [String], added: [String]) {
        withoutOwn = fallback + added
        self.added = added
    }

    @inline(__always)
    mutating func read(_ value: JSONSlice?, isCell: Bool) throws -> [String] {
        guard let value, !value.isAbsent else { return withoutOwn }
        if !lastText.withUnsafeBytes({ sameBytes($0, value.bytes) }) {
            guard let own = isCell && value.kind == .string ? value.withText(Self.tags(inCell:)) : value.strings else {
                throw value.misfit(.tags, "a list of strings")
            }
            lastTags = own.isEmpty ? withoutOwn : own + added
            lastText.removeAll(keepingCapacity: true)
            lastText += value.bytes
        }
        return lastTags
    }

    /// A cell holds a JSON list, or names between commas.
    private static func tags(inCell cell: Bytes) -> [String]? {
        if cell.first == UInt8(ascii: "[") { return (try? JSONScanner.validate(cell))?.strings }
        return cell.split(separator: UInt8(ascii: ",")).map { Bytes(rebasing: $0).trimmingBlanks.text }.filter {
            !$0.isEmpty
        }
    }
}

extension Row {
    /// Checks a CloudEvent and sorts it anew: `source` is the stream, and the other attributes will be metadata.
    mutating func rearrangeAsCloudEvent(_ keys: KeyMap, check: inout CloudEvent.Check) throws {
        // These are attributes like any other here, and go back to their places among the rest. A payload of null is stored
        // as no payload is, so it stays among them too, to be printed again.
        let hasNullData = data?.kind == .null
        if stream != nil || tags != nil || metadata != nil || hasNullData {
            let attributes = EnvelopeKey.stream.bit | EnvelopeKey.tags.bit | EnvelopeKey.metadata.bit
            try scan(bytes, ordinary: keys.ordinary | attributes | (hasNullData ? EnvelopeKey.data.bit : 0))
        }
        func see(_ name: StaticString, _ value: JSONSlice?) {
            if let value { _ = check.see(Bytes(start: name.utf8Start, count: name.utf8CodeUnitCount), value) }
        }
        see("id", id)
        see("type", type)
        see("time", time)
        see("data", data)

        var keptCount = 0
        for index in others.indices {
            let member = others[index]
            switch member.key.withText({ check.see($0, member.value) }) {
            case .source where !keys.isOrdinary(.stream):
                stream = member.value
            case .data where member.value.kind != .null:
                data = member.value
            default:
                others[keptCount] = member
                keptCount += 1
            }
        }
        others.removeLast(others.count - keptCount)
        try check.finish()
        data = data ?? JSONSlice(validated: Bytes(start: ("null" as StaticString).utf8Start, count: 4))
    }
}
