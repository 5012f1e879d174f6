import EventFormats
import EventStore

/// Numbers the distinct values of one part of a key from 0. Any thread may add to it.
protocol PartTable: Sendable {
    var count: Int { get }
    /// The memory that it takes for its values.
    var byteCount: Int { get }

    /// The number of each event's value.
    func numbers(of batch: Batch) -> [UInt32]
    /// A hash of each event's value. It adds none to the table.
    func hashes(of batch: Batch) -> [UInt32]
    /// Appends the value as ``ValueKey`` spells it.
    func write(_ number: Int, to key: inout ByteBuffer)
    /// Adds a key for each of these numbers.
    func write(_ numbers: [Int], to keys: inout NameList)
}

extension PartTable {
    func write(_ numbers: [Int], to keys: inout NameList) {
        for number in numbers {
            write(number, to: &keys.bytes)
            keys.endName()
        }
    }
}

/// Has 1 for an event that passes a test, and otherwise 0.
struct TestTable: PartTable {
    private let field: Field
    private let outcomes: PerValue<UInt32>

    init(_ test: FieldTest) {
        field = test.field
        outcomes = PerValue { test.matches($0) ? 1 : 0 }
    }

    var count: Int { 2 }
    var byteCount: Int { 0 }

    func numbers(of batch: Batch) -> [UInt32] { outcomes.results(of: field, in: batch) }
    func hashes(of batch: Batch) -> [UInt32] { numbers(of: batch) }
    func write(_ number: Int, to key: inout ByteBuffer) { ValueKey.write(number, to: &key) }
}

extension PerValue where Result == UInt32 {
    /// One for each event.
    func results(of field: Field, in batch: Batch) -> [UInt32] {
        batch.codes(of: field).replacing(by: results(for: batch[field].values))
    }
}

extension [UInt32] {
    /// Puts the table's entry in the place of each index.
    consuming func replacing(by table: [UInt32]) -> [UInt32] {
        withUnsafeMutableBufferPointer { indices in
            for place in indices.indices { indices[place] = table[Int(indices[place])] }
        }
        return self
    }
}
