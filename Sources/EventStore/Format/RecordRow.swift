/// The layout of a file of kept inputs: records, each after its 32-bit length, and then a number that no length is.
///
/// The file is written in place, so in an encrypted store each record is encrypted by itself.
package struct RecordRow {
    package enum Ending: UInt32 {
        case survived = 0
        /// The last record's input is still being run.
        case running = 1
    }

    package static var filePrefix: String { "inputs-" }

    package private(set) var records: [[UInt8]] = []
    /// Nil if the row breaks off, or has a record that is not of this key.
    package private(set) var ending: Ending?

    package init(_ stored: Bytes, under key: FileKey?) {
        var reader = ByteReader(stored)
        while let length: UInt32 = try? reader.read() {
            ending = Ending(rawValue: length)
            guard ending == nil, let bytes = try? reader.bytes(Int(length)),
                let record = key.map({ $0.decrypt(bytes) }) ?? Array(bytes)
            else { return }
            records.append(record)
        }
    }

    package static func append(_ record: Bytes, under key: FileKey?, to output: inout ByteBuffer) {
        let start = output.count
        output.append(u32: 0)
        if let key { key.encrypt(record, to: &output) } else { output.append(record) }
        withUnsafeBytes(of: UInt32(output.count - start - 4).littleEndian) { output.overwrite(at: start, with: $0) }
    }
}
