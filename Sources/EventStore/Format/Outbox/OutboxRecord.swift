/// Says which files make up a replica's outbox. Replacing it is the one step that changes the outbox, other than an append.
struct OutboxRecord: Equatable, Sendable {
    static var fileName: String { "outbox" }

    /// Names the log of waiting commits. 0 if there is none.
    var log = 0
    /// The confirmed position that the first waiting commit follows.
    var base = 0
    /// The epoch of the confirmed log when the waiting commits were placed, and the rulings were cleared of removed text.
    var epoch = Epoch.first
    /// Names the file of rulings. 0 if there is none.
    var rulings = 0
    /// Whether no sync has reported the latest of those yet.
    var hasNews = false
    /// The last number that has named a file.
    var lastNumber = 0
    /// Where the shared log is, for a program that is not told. It is encrypted if the store is.
    var address: [UInt8] = []

    /// How the names of the files with this number begin.
    static func prefix(_ number: Int) -> String { "\(fileName)-\(number)." }

    /// The number in the name of one of those files.
    static func number(in name: String) -> Int? {
        name.hasPrefix(fileName + "-") ? Int(name.dropFirst(fileName.count + 1).prefix { $0 != "." }) : nil
    }

    func encoded() -> ByteBuffer {
        FileKind.outbox.record { output in
            for number in [log, base, epoch.number, rulings, lastNumber] { output.append(u64: number) }
            output.append(hasNews ? 1 : 0)
            output.append(contentsOf: address)
        }
    }
}

extension OutboxRecord {
    init(_ reader: inout ByteReader) throws(Malformed) {
        log = try reader.u64()
        base = try reader.u64()
        epoch = try reader.epoch()
        rulings = try reader.u64()
        lastNumber = try reader.u64()
        hasNews = try reader.read() as UInt8 == 1
        address = Array(reader.rest)
    }
}

extension String {
    /// Whether a file of this name, in a store's folder, is part of its outbox.
    var isFileOfOutbox: Bool { self == OutboxRecord.fileName || OutboxRecord.number(in: self) != nil }
}
