/// A log's erases by the names that they concern, so that checking a block costs the same after one or a thousand.
struct ErasureTable {
    /// By the hash of the name. A later erase of the same events covers an earlier one, and replaces it.
    private var streams: [UInt64: [Alteration]] = [:]
    private var tags: [UInt64: [Alteration]] = [:]
    /// The latest forgetting of each subject.
    private var subjects: [[UInt8]: Alteration] = [:]
    /// Those that go by position.
    private var unnamed: [Alteration] = []

    init(_ alterations: [Alteration] = []) { for alteration in alterations { add(alteration) } }

    var isEmpty: Bool { streams.isEmpty && tags.isEmpty && subjects.isEmpty && unnamed.isEmpty }
    /// Whether only whole blocks show the work of some.
    private(set) var needsPayloads = false

    mutating func add(_ erasure: Alteration) {
        func merge(into known: inout [Alteration]) {
            let same = known.firstIndex {
                $0.target?.query == erasure.target?.query && $0.takesCascades == erasure.takesCascades
                    && $0.fields == erasure.fields
            }
            guard let same else { return known.append(erasure) }
            if known[same].epoch < erasure.epoch { known[same] = erasure }
        }
        needsPayloads = needsPayloads || erasure.blanks
        if let subject = erasure.forgotten.map({ Array($0.utf8) }) {
            if subjects[subject]?.epoch ?? .first < erasure.epoch { subjects[subject] = erasure }
            return
        }
        switch erasure.target {
        case .stream(let name): merge(into: &streams[name.withBytes { XXHash.hash($0) }, default: []])
        case .tag(let name): merge(into: &tags[name.withBytes { XXHash.hash($0) }, default: []])
        case .positions, nil: if erasure.destroysContent { unnamed.append(erasure) }
        }
    }

    /// The alterations whose work the block does not show.
    func outstanding(in block: Block) -> [Alteration] {
        (unnamed.filter { $0.from <= block.last } + suspects(in: block) + forgettings(in: block))
            .filter { $0.through >= block.first && !block.unerased($0).isEmpty }
    }

    /// Those of the subjects that the block has values about.
    private func forgettings(in block: Block) -> [Alteration] {
        guard !subjects.isEmpty else { return [] }
        var found: Set<[UInt8]> = []
        for row in 0..<block.count {
            for document in [block.data(at: row), block.metadata(at: row)] {
                Blanking.forEachPersonalValue(in: document) { if $1 != nil { found.insert(Array($0.utf8)) } }
            }
        }
        return found.compactMap { subjects[$0] }.sorted { $0.epoch < $1.epoch }
    }

    /// Most erases are long done, so only those that name an event with content, or its cascade, get a closer look.
    private func suspects(in block: Block) -> [Alteration] {
        var byStream = Self.find(in: streams, among: block.envelope.streamCount) { block.envelope.stream(numbered: $0) }
        var byTag = Self.find(in: tags, among: block.envelope.tagNameCount) { block.envelope.tag(numbered: $0) }
        guard !byStream.isEmpty || !byTag.isEmpty else { return [] }

        var suspects = [Alteration]()
        var input = 0
        while input < block.count {
            let cascade = input...input + block.cascadeCount(at: input)
            input = cascade.upperBound + 1
            guard !cascade.allSatisfy(block.isErased(at:)) else { continue }
            for row in cascade {
                if !byStream.isEmpty, let found = byStream[block.envelope.streams[row]].take() { suspects += found }
                for index in 0..<(byTag.isEmpty ? 0 : block.tagCount(at: row)) {
                    let tag = block.envelope.tags[block.envelope.tagStarts[row] + index]
                    if let found = byTag[tag].take() { suspects += found }
                }
            }
        }
        return suspects
    }

    /// The erases of each of a block's names, by its number. Empty if there are none at all.
    private static func find(in table: [UInt64: [Alteration]], among count: Int, _ name: (Int) -> Bytes)
        -> [[Alteration]?]
    {
        let found = table.isEmpty ? [] : (0..<count).map { table[XXHash.hash(name($0))] }
        return found.contains { $0 != nil } ? found : []
    }
}
