import EventFormats
import EventStore

/// Numbers the values of a field. Spellings that mean the same, such as `1` and `1.0`, get one number.
///
/// Usually no two values of the field's dictionary mean the same. The table then *borrows* the dictionary: a value's number
/// is its code, and nothing is spelled or hashed. Otherwise it spells each value as a key, once, when an event first has it.
final class ValueTable: PartTable {
    private typealias Speller = @Sendable (Field.Value?, inout ByteBuffer) -> Void

    private struct State: ~Copyable {
        /// Nil once it spells.
        var borrowed: Borrowed?
        var keys = NameTable()
        /// The number of each code of the field's dictionary, and the same for the alias's.
        var ofField: [UInt32] = []
        var ofAlias: [UInt32] = []
    }

    private static var unknown: UInt32 { .max }
    /// What a spelled value takes beside its key.
    private static var bytesPerKey: Int { 32 }

    private let field: Field
    private let asNames: Bool
    private let aliases: Aliases?
    private let spell: Speller
    private let state = Guarded(State())
    private let fieldHashes: PerValue<UInt32>
    private let aliasHashes: PerValue<UInt32>

    /// - Parameter borrowLimit: The most values that it may borrow. No event need have those.
    init(_ field: Field, asNames: Bool, aliases: Aliases? = nil, borrowLimit: Int) {
        self.field = field
        self.asNames = asNames
        self.aliases = aliases
        spell = { ValueKey.write($0, asName: asNames, to: &$1) }
        fieldHashes = Self.hashes(spelledBy: spell)
        aliasHashes = Self.hashes { aliases?.writeOwner(of: $0, to: &$1) }
        if aliases == nil { state.withLock { $0.borrowed = Borrowed(asNames: asNames, limit: borrowLimit) } }
    }

    private static func hashes(spelledBy spell: @escaping Speller) -> PerValue<UInt32> {
        PerValue { value in
            var key = ByteBuffer()
            spell(value, &key)
            return XXHash.checksum(key.bytes)
        }
    }

    var count: Int { state.withLock { $0.borrowed?.values.count ?? $0.keys.count } }
    var byteCount: Int { state.withLock { $0.keys.bytes.count + $0.keys.count * Self.bytesPerKey } }

    func numbers(of batch: Batch) -> [UInt32] {
        let codes = batch.codes(of: field)
        let values = batch[field].values
        let numbers = state.withLock { state in
            if state.borrowed?.follow(values) == true { return codes }
            stopBorrowing(&state)
            return Self.numbers(of: codes, in: values, known: &state.ofField, keys: &state.keys, spell)
        }
        guard let aliases else { return numbers }
        return aliases.replacing(numbers, of: batch) { nameless in
            let codes = nameless.codes(of: aliases.alias)
            let values = nameless[aliases.alias].values
            return state.withLock { state in
                Self.numbers(of: codes, in: values, known: &state.ofAlias, keys: &state.keys, aliases.writeOwner)
            }
        }
    }

    func hashes(of batch: Batch) -> [UInt32] {
        let hashes = fieldHashes.results(of: field, in: batch)
        guard let aliases else { return hashes }
        return aliases.replacing(hashes, of: batch) { aliasHashes.results(of: aliases.alias, in: $0) }
    }

    func write(_ number: Int, to key: inout ByteBuffer) {
        state.withLock { state in
            guard let values = state.borrowed?.values else { return key.append(state.keys[number]) }
            spell(values[number], &key)
        }
    }

    func write(_ numbers: [Int], to keys: inout NameList) {
        state.withLock { state in
            let values = state.borrowed?.values
            let asNames = asNames
            for number in numbers {
                if let values {
                    ValueKey.write(values[number], asName: asNames, to: &keys.bytes)
                } else {
                    keys.bytes.append(state.keys[number])
                }
                keys.endName()
            }
        }
    }

    /// The borrowed values all differ, so each keeps its number.
    private func stopBorrowing(_ state: inout State) {
        guard let values = state.borrowed.take()?.values else { return }
        _ = Self.numbers(
            of: Array(0..<UInt32(values.count)), in: values, known: &state.ofField, keys: &state.keys, spell)
    }

    private static func numbers(
        of codes: [UInt32], in values: ValueList, known: inout [UInt32], keys: inout NameTable, _ spell: Speller
    ) -> [UInt32] {
        var numbers = values.isShared ? exchange(&known, with: []) : []
        numbers.extend(to: values.count, with: unknown)
        var newCodes: [Int] = []
        var spelled = NameList()
        for code in codes.lazy.map(Int.init) where numbers[code] == unknown {
            numbers[code] = 0
            newCodes.append(code)
            spell(values[code], &spelled.bytes)
            spelled.endName()
        }
        for (code, number) in zip(newCodes, spelled.withNames { keys.intern($0) }) { numbers[code] = UInt32(number) }
        if values.isShared { known = numbers }
        return codes.replacing(by: numbers)
    }
}

/// A dictionary of which no two values mean the same.
private struct Borrowed {
    private(set) var values = ValueList(isShared: true)
    private let asNames: Bool
    private let limit: Int
    private var nullCount = 0
    private var hasNumbers = false
    private var hasStrings = false

    init(asNames: Bool, limit: Int) {
        self.asNames = asNames
        self.limit = limit
    }

    /// Takes on the values that the dictionary has gained. False, with its values as they were, if it cannot.
    mutating func follow(_ later: ValueList) -> Bool {
        guard later.isShared, later.count <= limit else { return false }
        guard later.count > values.count else { return true }
        var haveOneSpelling = true
        later.forEach(values.count..<later.count) { stored in
            guard let value = Field.Value(tagged: stored), value.kind != .null else {
                nullCount += 1
                return
            }
            if value.kind == .string {
                hasStrings = true
                return
            }
            if value.kind == .number { hasNumbers = true }
            if !ValueKey.hasOneSpelling(value) { haveOneSpelling = false }
        }
        // A missing field counts as null, and the name 42 is the name "42".
        guard haveOneSpelling, nullCount <= 1, !(asNames && hasNumbers && hasStrings) else { return false }
        values = later
        return true
    }
}
