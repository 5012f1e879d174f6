import EventFormats
import EventStore

/// The order of keys: null, false and true, numbers by size, strings by their bytes, arrays, then objects.
enum KeyOrder {
    /// The indices of the keys, in this order.
    static func sort(_ keys: [Bytes]) -> [Int] {
        var spellings = NameList()
        spellings.bytes = ByteBuffer(capacity: keys.reduce(0) { $0 + $1.count + 16 })
        for key in keys {
            spell(key, to: &spellings.bytes)
            spellings.endName()
        }
        return spellings.withNames { spellings in
            // The word after what all keys start with settles most comparisons, without a look at the keys.
            let shared = sharedPrefixCount(of: spellings)
            var entries = spellings.indices.map { (word: word(of: spellings[$0], at: shared), index: $0) }
            entries.sort { $0.word != $1.word ? $0.word < $1.word : precedes(spellings[$0.index], spellings[$1.index]) }
            return entries.map(\.index)
        }
    }

    /// The same for keys as they are shown.
    static func sort(_ shown: [[JSON]]) -> [Int] {
        var keys = NameList()
        var scratch = ByteBuffer()
        for key in shown {
            for value in key {
                scratch.truncate()
                value.withSlice { ValueKey.write(Field.Value($0, scratch: &scratch), to: &keys.bytes) }
            }
            keys.endName()
        }
        return keys.withNames(sort)
    }

    /// Spells a key so that the order of the bytes is that of the keys, and a comparison has nothing to parse. The
    /// spelling is padded to whole words, with at least one word of zeros.
    private static func spell(_ key: Bytes, to output: inout ByteBuffer) {
        ValueKey.forEachValue(in: key) { value in
            output.append(ValueTag(value.kind).rawValue)
            if value.kind == .number, let number = JSONNumber(saturating: value.text) {
                return spell(number, to: &output)
            }
            // UTF-8 has no byte 0xFF, so each can move up by one and leave 0 to end the text.
            output.append(atMost: value.text.count) { room in
                for index in value.text.indices { room[index] = value.text[index] &+ 1 }
                return value.text.count
            }
            output.append(0)
        }
        output.append(zeros: 8 + (-output.count & 7))
    }

    /// The sign, the number of digits before the point, and the digits. A negative number has those two inverted.
    private static func spell(_ number: JSONNumber, to output: inout ByteBuffer) {
        guard !number.digits.isEmpty else { return output.append(1) }
        let flip: UInt8 = number.isNegative ? 0xFF : 0
        let size = UInt64(number.digits.count + number.exponent + 1 << 40)
        output.append(number.isNegative ? 0 : 2)
        for shift in stride(from: 40, through: 0, by: -8) {
            output.append(UInt8(truncatingIfNeeded: size >> shift) ^ flip)
        }
        for digit in number.digits { output.append(digit ^ flip) }
        output.append(flip)
    }

    /// It leaves at least a word of each spelling.
    private static func sharedPrefixCount(of spellings: [Bytes]) -> Int {
        guard let first = spellings.first else { return 0 }
        return spellings.reduce(Int.max) { known, other in
            let limit = min(known, other.count - 8)
            return (0..<limit).first { first[$0] != other[$0] } ?? limit
        }
    }

    @inline(__always) private static func word(of spelling: Bytes, at offset: Int) -> UInt64 {
        UInt64(bigEndian: spelling.loadUnaligned(fromByteOffset: offset, as: UInt64.self))
    }

    @inline(never) private static func precedes(_ left: Bytes, _ right: Bytes) -> Bool {
        for offset in stride(from: 0, to: min(left.count, right.count), by: 8) {
            let first = word(of: left, at: offset)
            let second = word(of: right, at: offset)
            if first != second { return first < second }
        }
        return left.count < right.count
    }
}
