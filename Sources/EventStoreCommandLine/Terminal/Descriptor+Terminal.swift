import EventFormats
import EventStoreToolPlatform

extension Descriptor {
    package var isTerminal: Bool { isatty(number) == 1 }

    /// Nil for a pipe, a file, or a terminal that does not say.
    package var terminalSize: (columns: Int, rows: Int)? {
        let size = process_terminal_size_of(number)
        return size.columns > 0 ? (Int(size.columns), Int(size.rows)) : nil
    }
}
