/// Memory to work in. Each thread keeps a piece, which spares a short read the allocator's slow path for large sizes.
final class Scratch {
    private static let ofThread = ThreadLocal { Scratch() }
    private static var keptSize: Int { 128 << 10 }

    /// Nil while it is lent.
    @exclusivity(unchecked) private var kept: Allocation?

    /// Lends `body` this many bytes, which start with any value.
    @inline(__always)
    static func with<Result>(_ count: Int, _ body: (UnsafeMutableRawBufferPointer) throws -> Result) rethrows -> Result
    {
        let thread = ofThread.value
        let memory = count > keptSize ? Allocation(count) : thread.kept.take() ?? Allocation(keptSize)
        let result = try body(.init(rebasing: memory.bytes[..<count]))
        if memory.bytes.count == keptSize { thread.kept = consume memory }
        return result
    }
}
