import EventFormats
import EventStore

extension Analysis {
    /// Says that none of these events has the field, and names the likeliest one that some do have.
    func absence(of field: Field, among query: Query, tests: [FieldTest]) throws -> String {
        let known = try sampleFieldNames(EventFilter(query: query, tests: tests))
        let name = field.description
        let lastKey = name.split(separator: ".").last
        let near =
            Suggestion.closest(to: field.path.text, among: known.map { $0.splitOnce(at: ".")?.after ?? $0 })
            .flatMap { path in known.first { $0.splitOnce(at: ".")?.after == path } }
            ?? known.first { $0.split(separator: ".").last == lastKey }
        let listed = known.prefix(12).joined(separator: ", ") + (known.count > 12 ? ", …" : "")
        let hint =
            near.map { "did you mean \($0)?" } ?? "they have \(known.isEmpty ? "only type, stream and id" : listed)"
        return "no matching event has the field \(name); \(hint)"
    }

    /// The fields of the first thousand events that pass the filter, sorted.
    private func sampleFieldNames(_ filter: EventFilter) throws -> [String] {
        var names: Set<String> = []
        func collect(_ value: JSONSlice, under path: String, depth: Int) {
            for (key, member) in value.members where depth > 0 && names.count < 1000 {
                let name = "\(path).\(key.string ?? "")"
                names.insert(name)
                collect(member, under: name, depth: depth - 1)
            }
        }
        let upcasts = try upcasts
        var scan = view.scan(upcasts.widening(filter.query))
        var scratch = ByteBuffer()
        var wanted = 1000
        while wanted > 0, let run = try scan.next() {
            try upcasts.forEachEvent(of: run, matching: filter.query) { event in
                guard (try? filter.admits(event, scratch: &scratch)) == true else { return }
                event.data.withSlice { collect($0, under: "data", depth: 4) }
                event.metadata.withSlice { collect($0, under: "metadata", depth: 4) }
                wanted -= 1
            }
        }
        return names.sorted()
    }
}
