import EventStore

extension EventStoreError {
    static func invalid(_ message: String) -> EventStoreError { EventStoreError(.invalidInput, message) }

    static func invalid(_ cause: String, in file: String, line: Int) -> EventStoreError {
        .invalid("\(file), line \(line): \(cause)")
    }
}

extension UnsafeRawBufferPointer {
    /// The start of a user's value, to quote in a message of one line.
    var excerpt: String {
        let start = Bytes(rebasing: prefix(240)).text.unicodeScalars.map {
            $0.value < 0x20 ? $0.escaped(asASCII: true) : String($0)
        }
        return "'" + start.joined().shortened(to: 60) + "'"
    }
}
