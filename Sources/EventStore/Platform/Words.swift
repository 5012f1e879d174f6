import EventStorePlatform

/// A fixed number of words that start as zeros. However many there are, only those that are touched cost anything.
struct Words: ~Copyable {
    private let storage: UnsafeMutableBufferPointer<UInt64>

    /// Dense words will be touched all over. Large pages then spare most reads a walk through the page tables.
    init(count: Int, isDense: Bool = false) {
        guard let memory = es_allocate_zeroed(8 * count, isDense) else { preconditionFailure("out of memory") }
        storage = .init(start: memory.bindMemory(to: UInt64.self, capacity: count), count: count)
    }

    deinit { es_free_zeroed(storage.baseAddress, 8 * count) }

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

extension UnsafeMutableBufferPointer {
    /// Starts to fetch an element that will soon be needed, so that the wait for memory overlaps other work.
    @inlinable @inline(__always) package func prefetch(_ index: Int) {
        es_prefetch(baseAddress.map { $0 + index }, MemoryLayout<Element>.size)
    }
}
