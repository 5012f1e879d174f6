import EventStore

/// What an export wrote.
public struct ExportReport: Sendable {
    /// How many events are in the file.
    public internal(set) var events = 0
    /// The end of the log when the export began. A later export can go on after it.
    public let position: Int
}

extension EventLog {
    /// Writes the events that match a query to a file, as a stream and off the cooperative pool.
    ///
    /// The file is private to its owner, and takes its name only when it is whole: an error or a cancellation leaves
    /// an older one alone. A name that ends in `.lz4` is compressed, and one in `.gz` is refused. `-` is stdout.
    @discardableResult
    public func export(_ query: Query = .all, as format: EventFormat = .jsonLines, to path: String) async throws
        -> ExportReport
    {
        guard !path.hasSuffix(".gz") else {
            throw EventStoreError.invalid("\(path) would not hold gzip; end its name in .lz4 to have it compressed")
        }
        return try await Executor.runCancellably { [store] in
            try store.read(mayRepeat: { FileSink.canStartAgain(at: path) }) { view in
                try view.holdFiles()
                let file = try FileSink(path: path)
                var scan = view.scan(query)
                var report = ExportReport(position: view.position)
                var scratch = ByteBuffer()
                if let header = format.header { file.buffer.append(utf8: header + "\n") }
                while let run = try scan.next() {
                    try run.forEachEvent { event in
                        format.write(event, to: &file.buffer, scratch: &scratch)
                        file.buffer.append(literal: "\n")
                        try file.flushIfFull()
                    }
                    report.events += run.count
                }
                try file.finish()
                return report
            }
        }
    }
}
