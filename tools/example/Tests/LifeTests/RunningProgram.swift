import Foundation
import Testing

/// One process of the lending library.
final class RunningProgram {
    private let process = Process()
    private let input = Pipe()
    private let output = Pipe()

    init(_ name: String, in folder: URL) throws {
        process.executableURL = Bundle(for: Self.self).productsFolder.appending(path: name)
        process.currentDirectoryURL = folder
        process.standardInput = input
        process.standardOutput = output
        process.standardError = FileHandle.nullDevice
        try process.run()
    }

    /// It gets no chance to tidy up.
    deinit {
        kill(process.processIdentifier, SIGKILL)
        process.waitUntilExit()
    }

    func ask(_ line: String) throws -> String {
        try input.fileHandleForWriting.write(contentsOf: Data("\(line)\n".utf8))
        var answer = Data()
        while answer.last != UInt8(ascii: "\n") {
            let more = output.fileHandleForReading.availableData
            try #require(!more.isEmpty, "it ended at \(line.prefix(40))")
            answer += more
        }
        return String(decoding: answer.dropLast(), as: UTF8.self)
    }
}

extension Bundle {
    /// On Linux the tests are one file in that folder, and on macOS a bundle within it.
    fileprivate var productsFolder: URL {
        bundlePath.hasSuffix(".xctest") ? bundleURL.deletingLastPathComponent() : bundleURL
    }
}
