import EventStore

/// The distinct values of one field across the log, each with a code. It only grows, and any thread may add to it.
///
/// Two processes may add to the same saved dictionary at once, and only one of the results stays on disk. So each addition
/// leaves a *mark*, which is a hash of all values so far. A column names the mark that it was made at, and counts as missing
/// unless the dictionary has passed through that.
final class FieldDictionary: Sendable {
    typealias Mark = UInt64

    private struct State: ~Copyable {
        var values = ValueList(isShared: true)
        var byteCount = 0
        /// Oldest first.
        var marks: [Mark] = []
        var savedMarkCount = 0
        var isNamedBySavedColumn = false
        /// Finds a value's code. It is made when it is first needed, and most questions never need it.
        var table = NameTable()
        var hasBeenSearched = false
    }

    /// What a value takes in memory beside its text.
    private static var bytesPerValue: Int { 32 }

    private let name: String
    private let cache: LentCache
    private let byteLimit: Int
    private let state = Guarded(State())

    init(named name: String, in cache: LentCache, byteLimit: Int) {
        self.name = name
        self.cache = cache
        self.byteLimit = byteLimit
        let saved = cache.load(name, number: 0) { bytes, owner in
            var reader = ByteReader(bytes)
            let marks = try (0..<reader.u32()).map { _ in try reader.read() as Mark }
            let page = try ValuePage(&reader, in: owner)
            guard reader.rest.count == Column.padding else { throw Malformed() }
            return (marks, page)
        }
        guard let (marks, page) = saved else { return }
        state.withLock { state in
            Self.append(page, to: &state)
            state.marks = marks
            state.savedMarkCount = marks.count
        }
    }

    var isEmpty: Bool { latestMark == nil }

    /// Nil unless it has passed through the mark.
    func values(since mark: Mark) -> ValueList? { state.withLock { $0.marks.contains(mark) ? $0.values : nil } }

    /// Whether it could take these values if all were new.
    func hasRoom(for added: borrowing NameTable) -> Bool {
        state.withLock { $0.byteCount } + added.bytes.count + added.count * Self.bytesPerValue <= byteLimit
    }

    /// A column of any codes that it has given may name this.
    var latestMark: Mark? { state.withLock { $0.marks.last } }

    /// Gives each value a code, and returns those with the mark that a column of them must name.
    func add(_ added: borrowing NameTable) -> (codes: [Int], mark: Mark) {
        let values = (0..<added.count).map { added[$0] }
        return state.withLock { state in
            let known = state.values.count
            let codes = Self.search(&state, for: added) ?? Self.lookUp(values, in: &state)
            let new = codes.indices.filter { codes[$0] >= known }.map { values[$0] }
            if !new.isEmpty || state.marks.isEmpty {
                let content = SharedBytes(capacity: new.reduce(64) { $0 + $1.count + 4 })
                ValuePage.write(new, to: &content.buffer)
                content.buffer.append(zeros: Column.padding)
                var reader = ByteReader(content.buffer.bytes)
                guard let page = try? ValuePage(&reader, in: content) else {
                    preconditionFailure("a page that was just made does not parse")
                }
                Self.append(page, to: &state)
                state.marks.append(XXHash.hash(content.buffer.bytes, seed: state.marks.last ?? 0))
            }
            return (codes, state.marks[state.marks.count - 1])
        }
    }

    /// A question on a growing log has only the newest events to add. One pass over the dictionary finds their values in
    /// far less time than making its table takes. Nil if that has been done before, or if they are many.
    private static func search(_ state: inout State, for added: borrowing NameTable) -> [Int]? {
        guard !exchange(&state.hasBeenSearched, with: true), added.count < state.values.count / 4 else { return nil }
        var codes = [Int](repeating: -1, count: added.count)
        var next = 0
        state.values.forEach(0..<state.values.count) { value in
            if let number = added.find(value) { codes[number] = next }
            next += 1
        }
        for number in codes.indices where codes[number] < 0 {
            codes[number] = next
            next += 1
        }
        return codes
    }

    private static func lookUp(_ values: [Bytes], in state: inout State) -> [Int] {
        let known = state.values
        known.forEach(state.table.count..<known.count) { state.table.intern($0) }
        return state.table.intern(values)
    }

    private static func append(_ page: ValuePage, to state: inout State) {
        state.values.append(page)
        state.byteCount += page.byteCount + page.count * bytesPerValue
    }

    func noteSavedColumn() { state.withLock { $0.isNamedBySavedColumn = true } }

    /// Saves it if a column that has been saved would otherwise be of no use.
    func saveIfNeeded() {
        state.withLock { state in
            guard exchange(&state.isNamedBySavedColumn, with: false), state.marks.count > state.savedMarkCount else {
                return
            }
            var content = ByteBuffer(capacity: state.byteCount)
            content.append(u32: state.marks.count)
            for mark in state.marks { content.append(littleEndian: mark) }
            ValuePage.write(state.values.stored, to: &content)
            content.append(zeros: Column.padding)
            cache.save(content.bytes, as: name, number: 0, isNeededByOthers: true)
            state.savedMarkCount = state.marks.count
        }
    }
}
