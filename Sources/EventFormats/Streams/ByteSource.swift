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
    package init(_ bytes: ArraySlice<UInt8>, name: String, step: Int = .max) {
        self.name = name
        self.step = step
        rest = bytes
    }

    package convenience init(_ bytes: [UInt8], name: String, step: Int = .max) {
        self.init(bytes[...], name: name, step: step)
    }

    package func read(into space: UnsafeMutableRawBufferPointer) -> Int {
        let count = min(step, space.count, rest.count)
        space.copyBytes(from: rest.prefix(count))
        rest.removeFirst(count)
        return count
    }
}

/// A descriptor that lets its reader act before each wait for a pipe.
final class WatchedSource: ByteSource {
    /// Is told whether the writer has gone quiet, and when the last bytes came.
    typealias Notice = (_ isQuiet: Bool, _ lastRead: ContinuousClock.Instant) throws -> Void

    /// Longer than a busy writer is usually off the processor, and too short for a person to notice.
    private static let pauseMilliseconds = 25

    var endsAtInterruption = false

    private var bytesRead = 0
    private var lastRead = ContinuousClock.now
    /// Once interrupted, how many of the bytes that had come by then are still unread.
    private var bytesLeft: Int?
    private let descriptor: Descriptor
    private let isFile: Bool
    private let checkCancellation: (() throws -> Void)?
    private let beforeRead: Notice

    init(_ descriptor: Descriptor, checkCancellation: (() throws -> Void)?, beforeRead: @escaping Notice) {
        self.descriptor = descriptor
        self.checkCancellation = checkCancellation
        self.beforeRead = beforeRead
        isFile = descriptor.kind == .file
    }

    var name: String { descriptor.name }
    var fractionRead: Double? { descriptor.size.map { Double(bytesRead) / Double(max($0, bytesRead, 1)) } }

    func read(into space: UnsafeMutableRawBufferPointer) throws -> Int {
        if !isFile { try beforeRead(!descriptor.isReadable(withinMilliseconds: Self.pauseMilliseconds), lastRead) }
        if let checkCancellation {
            repeat { try checkCancellation() } while !descriptor.isReadable(withinMilliseconds: 100)
        }
        if endsAtInterruption, Interruption.wait(orForInputOn: descriptor) {
            bytesLeft = bytesLeft ?? (isFile ? 0 : descriptor.unreadBytes)
        }
        guard bytesLeft != 0 else {
            try beforeRead(true, lastRead)
            throw Interruption()
        }
        let count = try descriptor.read(into: UnsafeMutableRawBufferPointer(rebasing: space.prefix(bytesLeft ?? .max)))
        bytesRead += count
        bytesLeft? -= count
        lastRead = .now
        return count
    }
}
