import EventStore

/// The part of a source that has been read and not yet used. Parsers look at it in place.
package final class InputWindow {
    private static let readBytes = 1 << 18

    private let source: any ByteSource
    @exclusivity(unchecked) private var buffer = ByteBuffer()
    @exclusivity(unchecked) private var start = 0
    /// Whether the source has ended, so that `bytes` is all that is left.
    @exclusivity(unchecked) package private(set) var isFinal = false

    package init(_ source: any ByteSource) { self.source = source }

    package var name: String { source.name }

    /// Valid until the next `extend`.
    package var bytes: Bytes { buffer[start..<buffer.count] }

    package func consume(_ count: Int) {
        precondition(count >= 0 && start + count <= buffer.count)
        start += count
    }

    /// Consumes `count` bytes and returns the rest.
    @inline(__always)
    func advance(by count: Int) -> Bytes {
        consume(count)
        return bytes
    }

    /// Reads more. Returns false at the end of the source.
    @discardableResult package func extend() throws -> Bool {
        guard !isFinal else { return false }
        if start > 0 { buffer.removeFirst(start) }
        start = 0
        let before = buffer.count
        // Growing with the contents keeps the repeated looks at one huge record linear in its size.
        try buffer.append(atMost: max(Self.readBytes, before)) { [source] in try source.read(into: $0) }
        isFinal = buffer.count == before
        return !isFinal
    }

    /// Reads until `count` bytes are in view, or the source ends.
    func extend(to count: Int) throws {
        while bytes.count < count, try extend() {}
    }

    /// Passes `prefix` if the input goes on with it.
    func skip(_ prefix: [UInt8]) -> Bool {
        guard bytes.starts(with: prefix) else { return false }
        consume(prefix.count)
        return true
    }
}

extension InputWindow {
    /// A window on a source's text: unpacked if it is gzip or LZ4, in UTF-8, and without a BOM.
    ///
    /// - Parameter encoding: A name that iconv knows. A BOM overrules it.
    package static func text(of source: any ByteSource, encoding: String? = nil) throws -> InputWindow {
        var window = InputWindow(source)
        try window.extend(to: 4)
        if LZ4Source.recognises(window.bytes) || GzipSource.recognises(window.bytes) {
            window = InputWindow(GzipSource.recognises(window.bytes) ? GzipSource(window) : try LZ4Source(window))
            try window.extend(to: 4)
        }
        try window.refuseOtherContainers()
        if window.skip(byteOrderMark) { return window }
        guard let encoding = wideMarks.first(where: { window.skip($0.mark) })?.encoding ?? encoding else {
            return window
        }
        return InputWindow(try TranscodedSource(window, encoding: encoding))
    }

    static let byteOrderMark: [UInt8] = [0xEF, 0xBB, 0xBF]

    private static let wideMarks: [(mark: [UInt8], encoding: String)] = [
        ([0xFF, 0xFE, 0, 0], "UTF-32LE"), ([0, 0, 0xFE, 0xFF], "UTF-32BE"), ([0xFF, 0xFE], "UTF-16LE"),
        ([0xFE, 0xFF], "UTF-16BE"),
    ]

    /// Throws unless some of this window's bytes, which begin in the given line, are UTF-8 text.
    package func requireText(_ text: Bytes, line: Int) throws {
        var scalars = UTF8.ForwardParser()
        var rest = text.makeIterator()
        var offset = 0
        while case .valid(let scalar) = scalars.parseScalar(from: &rest), text[offset] != 0 { offset += scalar.count }
        guard offset < text.count else { return }
        guard !bytes.dropFirst(257).starts(with: "ustar".utf8) else {
            throw EventStoreError.invalid("\(name) is a tar archive; unpack it, and load the files that it holds")
        }
        throw InputProblem(
            "this is not UTF-8 text; name its encoding with \(.encoding), such as windows-1252 or utf-16le",
            at: InputPlace(file: name, line: line + Bytes(rebasing: text[..<offset]).lineEnds))
    }

    private func refuseOtherContainers() throws {
        let containers: [(magic: [UInt8], advice: String)] = [
            ([0x1F, 0x8B], "is compressed twice; pipe it through zcat or lz4cat"),
            ([0x28, 0xB5, 0x2F, 0xFD], "is compressed by zstd; pipe it through zstdcat"),
            ([0xFD, 0x37, 0x7A, 0x58], "is compressed by xz; pipe it through xzcat"),
            ([0x42, 0x5A, 0x68, 0x39], "is compressed by bzip2; pipe it through bzcat"),
            ([0x02, 0x21, 0x4C, 0x18], "is in the legacy LZ4 format; pipe it through lz4cat"),
            ([0x50, 0x4B, 0x03, 0x04], "is a ZIP archive or a workbook; unpack it, or save the sheet as CSV"),
            ([0x4F, 0x62, 0x6A, 0x01], "is an Avro file; convert it to JSON Lines"),
            ([0x50, 0x41, 0x52, 0x31, 0x15], "is a Parquet file; convert it to JSON Lines or CSV"),
            ([0xD0, 0xCF, 0x11, 0xE0], "is an Excel workbook; save the sheet as CSV"),
        ]
        guard let found = containers.first(where: { bytes.starts(with: $0.magic) }) else { return }
        throw EventStoreError.invalid("\(name) \(found.advice)")
    }
}
