import EventFormats
import EventStore
import Foundation
import Testing

@Suite final class StreamTests {
    private let folder = FileManager.default.temporaryDirectory.appending(path: UUID().uuidString)

    init() throws { try FileManager.default.createDirectory(at: folder, withIntermediateDirectories: true) }

    deinit { try? FileManager.default.removeItem(at: folder) }

    private func lines(in bytes: [UInt8], step: Int = .max) throws -> [String] {
        let reader = try LineReader(MemorySource(bytes, name: "in", step: step))
        var lines: [String] = []
        while let line = try reader.next() { lines.append(String(decoding: line, as: UTF8.self)) }
        return lines
    }

    private func packed(_ text: String) throws -> [UInt8] {
        let file = folder.appending(path: "out.lz4")
        try FileSink.write(text, to: file.path)
        return Array(try Data(contentsOf: file))
    }

    @Test func linesEndInLFOrCRLFOrNothing() throws {
        #expect(try lines(in: Array("\u{FEFF}a\r\n\nb".utf8), step: 1) == ["a", "", "b"])
    }

    @Test(
        arguments: [String.Encoding.utf16BigEndian, .utf16LittleEndian, .utf32BigEndian, .utf32LittleEndian],
        [1, Int.max])
    func wideTextReadsByItsMark(encoding: String.Encoding, step: Int) throws {
        let bytes = Array(try #require("\u{FEFF}a🎉\né".data(using: encoding)))
        #expect(try lines(in: bytes, step: step) == ["a🎉", "é"])
        #expect(
            complaint { try lines(in: bytes.dropLast(), step: step) }.hasPrefix(
                "in, line 2: the text is not valid UTF-"))
    }

    @Test func lz4FramesReadBackOneAfterAnother() throws {
        let numbers = (0..<50_000).map(String.init)
        let bytes = try packed(numbers.joined(separator: "\n")) + packed("") + packed("\nend")
        #expect(try lines(in: bytes, step: 999) == numbers + ["end"])
    }

    @Test func aCutOrChangedFrameIsRefused() throws {
        var bytes = try packed("some text\n")
        #expect(complaint { try lines(in: bytes.dropLast()) }.contains("cut short"))
        bytes[bytes.count - 10] ^= 1
        #expect(complaint { try lines(in: bytes) }.contains("damaged"))
    }

    @Test func anUnfinishedFileLeavesTheOldOneAlone() throws {
        let file = folder.appending(path: "out")
        try FileSink.write("old", to: file.path)
        do {
            let sink = try FileSink(path: file.path)
            sink.buffer.append(utf8: String(repeating: "new", count: 100_000))
            try sink.flushIfFull()
        }
        #expect(try FileManager.default.contentsOfDirectory(atPath: folder.path) == ["out"])
        #expect(try String(contentsOf: file, encoding: .utf8) == "old")
    }

    /// `a` and a line feed, as gzip packs them.
    static let gzipMember: [UInt8] = [31, 139, 8, 0, 0, 0, 0, 0, 2, 3, 75, 228, 2, 0, 7, 161, 234, 221, 2, 0, 0, 0]

    @Test(arguments: [1, Int.max]) func gzipMembersReadOneAfterAnother(step: Int) throws {
        #expect(try lines(in: Self.gzipMember + [0, 0] + Self.gzipMember, step: step) == ["a", "a"])
    }

    @Test func aCutOrChangedGzipMemberIsRefused() {
        var bytes = Self.gzipMember
        #expect(complaint { try lines(in: bytes.dropLast()) }.contains("cut short"))
        #expect(complaint { try lines(in: bytes + Array("more".utf8)) }.contains("after"))
        bytes[bytes.count - 6] ^= 1
        #expect(complaint { try lines(in: bytes) }.contains("damaged"))
    }
}
