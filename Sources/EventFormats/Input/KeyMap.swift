import EventStore

/// The seven keys of an input event.
package enum EnvelopeKey: String, CaseIterable, Sendable {
    case type, stream, id, time, tags, metadata, data

    @inline(__always)
    init?(exactly name: Bytes) {
        switch name.count {
        case 2 where name.spells("id"): self = .id
        case 4 where name.spells("type"): self = .type
        case 4 where name.spells("data"): self = .data
        case 4 where name.spells("time"): self = .time
        case 4 where name.spells("tags"): self = .tags
        case 6 where name.spells("stream"): self = .stream
        case 8 where name.spells("metadata"): self = .metadata
        default: return nil
        }
    }

    init?(anyCase name: Bytes) {
        guard name.count <= 8, name.contains(where: { $0 != $0.lowercased }) else { return nil }
        guard let key = name.map(\.lowercased).withUnsafeBytes({ EnvelopeKey(exactly: $0) }) else { return nil }
        self = key
    }

    @inline(__always)
    var bit: UInt8 {
        switch self {
        case .type: 1
        case .stream: 2
        case .id: 4
        case .time: 8
        case .tags: 16
        case .metadata: 32
        case .data: 64
        }
    }
}

/// Where a row keeps its envelope, if not under the usual keys.
struct KeyMap: Sendable {
    struct Rule {
        let key: EnvelopeKey
        let path: JSONPath
        /// For `date+clock`, the paths to join where no key is spelled just so.
        let parts: [JSONPath]
    }

    /// A key's rules are in the order to try them.
    private(set) var sources: [Rule] = []
    /// The bits of the keys whose own names mean nothing special.
    private(set) var ordinary: UInt8 = 0

    init(_ map: [LoadOptions.Key: [String]]) throws {
        for key in EnvelopeKey.allCases {
            guard !map.isEmpty, let paths = map[LoadOptions.Key(key)] else { continue }
            if let path = paths.first, ![.type, .stream, .id, .time].contains(key) {
                throw InputProblem(
                    "\(.map(key, path: path)): only type, stream, id and time can come from another path")
            }
            ordinary |= key.bit
            sources += paths.filter { !$0.isEmpty }.map { path in
                let parts = path.split(separator: "+").map { JSONPath(String($0)) }
                return Rule(key: key, path: JSONPath(path), parts: parts.count > 1 ? parts : [])
            }
        }
    }

    @inline(__always)
    func isOrdinary(_ key: EnvelopeKey) -> Bool { ordinary & key.bit != 0 }
}
