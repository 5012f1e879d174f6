import EventFormats
import EventStore

/// Some distinct values of a field, end to end. It is read in place from the bytes that the cache stores.
///
/// Sendable because nothing changes after `init`.
final class ValuePage: @unchecked Sendable {
    let count: Int
    private let text: Bytes
    private let starts: Offsets
    private let owner: SharedBytes

    /// Reads what `write` wrote. `Column.padding` bytes must follow it.
    init(_ reader: inout ByteReader, in owner: SharedBytes) throws(Malformed) {
        let count = try reader.count(atMost: StoredColumn.rowLimit)
        let lengths = try Column(&reader, count: count, within: 0..<1 << 32)
        let starts = Offsets(count: count) { lengths[$0] }
        text = try reader.bytes(starts.end)
        self.count = count
        self.starts = starts
        self.owner = owner
    }

    static func write(_ values: [Bytes], to output: inout ByteBuffer) {
        output.append(varint: UInt64(values.count))
        Column.write(values.map(\.count), to: &output)
        for value in values { output.append(value) }
    }

    var byteCount: Int { text.count }

    /// A tag and a text, or nothing for the lack of the field. It is valid while the page lives.
    @inline(__always) subscript(index: Int) -> Bytes {
        text.part(from: starts[index], count: starts[index &+ 1] &- starts[index])
    }
}

/// What the codes of a column stand for: its field's dictionary as it was at some moment, or values of its own.
struct ValueList: Sendable {
    /// Whether it is a dictionary. A code then means the same in all columns of the field that one question meets.
    let isShared: Bool
    private(set) var count = 0
    private var pages: [ValuePage] = []
    /// The code after each page's last.
    private var ends: [Int] = []

    init(isShared: Bool) { self.isShared = isShared }

    /// Values of a column's own. They need not differ.
    init(strings: [String]) {
        self.init(isShared: false)
        var values = NameList()
        for text in strings {
            text.withBytes { Field.Value(kind: .string, text: $0).writeTagged(to: &values.bytes) }
            values.endName()
        }
        let content = SharedBytes(capacity: values.bytes.count + 64)
        values.withNames { ValuePage.write($0, to: &content.buffer) }
        content.buffer.append(zeros: Column.padding)
        var reader = ByteReader(content.buffer.bytes)
        guard let page = try? ValuePage(&reader, in: content) else {
            preconditionFailure("a page that was just made does not parse")
        }
        append(page)
    }

    mutating func append(_ page: ValuePage) {
        count += page.count
        pages.append(page)
        ends.append(count)
    }

    /// Nil for the lack of the field. It is valid while the list lives.
    subscript(code: Int) -> Field.Value? {
        let number = ends.indices.partitionPoint { ends[$0] > code }
        return Field.Value(tagged: pages[number][code - (ends[number] - pages[number].count)])
    }

    /// Gives `body` the stored bytes of these codes' values, in order.
    @inline(__always) func forEach(_ codes: Range<Int>, _ body: (Bytes) -> Void) {
        for (page, end) in zip(pages, ends) {
            let start = end - page.count
            for code in codes.clamped(to: start..<end) { body(page[code &- start]) }
        }
    }

    /// All stored bytes. They are valid while the list lives.
    var stored: [Bytes] {
        var all: [Bytes] = []
        all.reserveCapacity(count)
        forEach(0..<count) { all.append($0) }
        return all
    }

    /// Judges the values from this code on. A dictionary's are spread over the cores, since all else waits for them.
    func map<Result: Sendable>(from first: Int = 0, _ judge: @Sendable (Field.Value?) -> Result) -> [Result] {
        let size = isShared ? Self.valuesForOneCore : max(count, 1)
        let parts = try? Array(stride(from: first, to: count, by: size)).mapInParallel { start in
            var results: [Result] = []
            results.reserveCapacity(min(size, count - start))
            forEach(start..<start + size) { results.append(judge(Field.Value(tagged: $0))) }
            return results
        }
        guard let parts else { preconditionFailure("judging does not throw") }
        return parts.count == 1 ? parts[0] : Array(parts.joined())
    }

    private static var valuesForOneCore: Int { 2048 }
}
