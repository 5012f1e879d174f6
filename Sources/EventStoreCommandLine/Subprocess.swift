import EventStore
import EventStoreToolPlatform

/// A program to run again and again, with no shell. It shares this one's stdout and stderr.
package struct Subprocess: Sendable {
    private let words: [String]
    /// This program's environment, as its bytes are.
    private let inherited: [[CChar]]

    /// - Parameter replaced: The variables that each run sets anew.
    package init(_ words: [String], replacing replaced: [String]) {
        self.words = words
        let entries = sequence(first: process_environment()) { $0?.successor() }.lazy.map(\.?.pointee).prefix {
            $0 != nil
        }
        inherited = entries.compactMap { $0.map { Array(UnsafeBufferPointer(start: $0, count: strlen($0) + 1)) } }
            .filter { entry in !replaced.contains { entry.starts(with: ($0 + "=").utf8CString.dropLast()) } }
    }

    /// Blocks until it has ended, and returns its exit code, or 128 plus the signal that ended it.
    package func run(input: Bytes, variables: [String: String]) throws -> Int {
        // The environment cannot hold a zero byte.
        let added = variables.map { Array("\($0)=\($1.replacing("\0", with: "\u{FFFD}"))".utf8CString) }
        var status: Int32 = 0
        let error = Self.withPointers(to: words.map { Array($0.utf8CString) }) { arguments in
            Self.withPointers(to: inherited + added) {
                process_run(arguments, $0, input.baseAddress, input.count, &status)
            }
        }
        guard error == 0 else { throw Failure("cannot run '\(words[0])': \(String(cString: strerror(error)))") }
        return Int(status)
    }

    private static func withPointers<Result>(to texts: [[CChar]], _ body: ([UnsafeMutablePointer<CChar>?]) -> Result)
        -> Result
    {
        let copies = texts.map { strdup($0) }
        defer { for copy in copies { free(copy) } }
        return body(copies + [nil])
    }
}
