import EventStoreBase

/// Bytes that arrive in order: a file, a pipe, or a decoding of another source.
package protocol ByteSource: AnyObject {
    /// What messages call it.
    var name: String { get }

    /// Fills the start of `space` with what is there, waiting for at least one byte. Zero means the end.
    func read(into space: UnsafeMutableRawBufferPointer) throws -> Int
}

package final class MemorySource: ByteSource {
    package let name: String
    private var rest: ArraySlice<UInt8>
    private let step: Int

    /// A small `step` hands the bytes out piecemeal, as a pipe may.
    package init(_ bytes: [UInt8], name: String, step: Int = .max) {
        self.name = name
        self.step = step
        rest = bytes[...]
    }

    package func read(into space: UnsafeMutableRawBufferPointer) -> Int {
        let count = min(step, space.count, rest.count)
        space.copyBytes(from: rest.prefix(count))
        rest.removeFirst(count)
        return count
    }
}

/// A descriptor that says when its writer has gone quiet, before waiting for it.
final class WatchedSource: ByteSource {
    /// Longer than a busy writer is usually off the processor, and too short for a person to notice.
    private static let pauseMilliseconds = 25

    private var bytesRead = 0
    private let descriptor: Descriptor
    private let checkCancellation: (() throws -> Void)?
    private let onPause: () throws -> Void

    init(_ descriptor: Descriptor, checkCancellation: (() throws -> Void)?, onPause: @escaping () throws -> Void) {
        self.descriptor = descriptor
        self.checkCancellation = checkCancellation
        self.onPause = onPause
    }

    var name: String { descriptor.name }

    var fractionRead: Double? { descriptor.size.map { Double(bytesRead) / Double(max($0, bytesRead, 1)) } }

    func read(into space: UnsafeMutableRawBufferPointer) throws -> Int {
        if !descriptor.isReadable(withinMilliseconds: Self.pauseMilliseconds) { try onPause() }
        if let checkCancellation {
            repeat { try checkCancellation() } while !descriptor.isReadable(withinMilliseconds: 100)
        }
        let count = try descriptor.read(into: space)
        bytesRead += count
        return count
    }
}
