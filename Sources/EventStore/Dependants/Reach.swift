/// Describes at least every event that something takes, in a form that a file can hold. An empty list rules nothing out.
package struct Reach: Hashable, Sendable {
    /// An event is in one of these streams, or in one that starts with one of these prefixes.
    var streams: [String]
    var prefixes: [String]
    /// It has one of these types, and all of these tags.
    var types: [String]
    var tags: [String]
    /// It has a tag that starts with one of these.
    var tagPrefixes: [String]

    package init(
        streams: [String] = [], prefixes: [String] = [], types: [String] = [], tags: [String] = [],
        tagPrefixes: [String] = []
    ) {
        self.streams = streams
        self.prefixes = prefixes
        self.types = types
        self.tags = tags
        self.tagPrefixes = tagPrefixes
    }

    init(of query: Query) {
        func texts(_ names: some Sequence<[UInt8]>) -> [String] { names.map { String(decoding: $0, as: UTF8.self) } }
        let typed = query.alternatives.first { $0.allSatisfy { !$0.types.isEmpty } } ?? []
        self.init(
            streams: texts(query.streams.prefix(1)),
            prefixes: query.streams.isEmpty ? texts(query.prefixes.prefix(1)) : [],
            types: texts(typed.flatMap(\.types)),
            tags: texts(query.alternatives.filter { $0.count == 1 }.flatMap { $0[0].tags }))
    }

    init(of key: EntityKey) {
        self.init(prefixes: key.kind == .stream ? [key.prefix] : [], tagPrefixes: key.kind == .tag ? [key.prefix] : [])
    }

    /// Each event within it matches one of these.
    var queries: [Query] {
        let places = streams.map(Query.stream) + prefixes.map(Query.streams(prefix:))
        return (places.isEmpty ? [.all] : places).map { $0.types(ifAny: types).tags(tags) }
    }

    /// Whether any event that matches `query` lies within it.
    func meets(_ query: Query, in view: LogView) throws -> Bool {
        for place in queries {
            var scan = view.scan(place.intersection(query), payloads: false)
            while let run = try scan.next() {
                if run.contains(where: hasTagPrefix) { return true }
            }
        }
        return false
    }

    private func hasTagPrefix(_ event: RecordedEvent) -> Bool {
        tagPrefixes.isEmpty
            || (0..<event.tagCount).contains { tag in
                tagPrefixes.contains { event.tagBytes(at: tag).starts(with: $0.utf8) }
            }
    }
}
