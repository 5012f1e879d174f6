#if canImport(Darwin)
    import Darwin
#else
    import Glibc
#endif

/// A fixed number of words that start as zeros. However many there are, only those that are touched cost anything.
struct Words: ~Copyable {
    private let storage: UnsafeMutableBufferPointer<UInt64>

    /// Dense words will be touched all over. Large pages then spare most reads a walk through the page tables.
    init(count: Int, isDense: Bool = false) {
        // `calloc` may clear all that it hands out, where the kernel clears a page when it is first touched.
        let memory =
            Self.isMapped(count)
            ? mmap(nil, 8 * count, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0) : calloc(max(count, 1), 8)
        guard let memory, memory != MAP_FAILED else { preconditionFailure("out of memory") }
        #if os(Linux)
            if isDense, 8 * count >= 2 << 20 { madvise(memory, 8 * count, MADV_HUGEPAGE) }
        #endif
        storage = .init(start: memory.bindMemory(to: UInt64.self, capacity: count), count: count)
    }

    deinit {
        if Self.isMapped(count) { munmap(storage.baseAddress, 8 * count) } else { free(storage.baseAddress) }
    }

    private static func isMapped(_ count: Int) -> Bool { count >= 2048 }

    var count: Int { storage.count }

    subscript(index: Int) -> UInt64 {
        @inline(__always) get { self[index..<index + 1][0] }
        @inline(__always) nonmutating set { self[index..<index + 1][0] = newValue }
    }

    /// Valid while the words live.
    @inline(__always) subscript(range: Range<Int>) -> UnsafeMutableBufferPointer<UInt64> {
        precondition(range.lowerBound >= 0 && range.upperBound <= count)
        return .init(rebasing: storage[range])
    }
}
