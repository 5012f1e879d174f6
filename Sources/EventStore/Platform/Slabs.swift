/// Memory for a cache, cut from slabs of 256 KiB. A slab is given back to the system once nothing points into it.
///
/// A growing heap costs a page fault for every 4 KiB and a system call for most pieces, which is more than a cache's
/// first hits save. A slab costs one call, and while the cache grows, another core makes that call ahead of time.
final class Slabs: Sendable {
    /// Sendable because its pieces do not overlap.
    fileprivate final class Slab: @unchecked Sendable {
        static var size: Int { 256 << 10 }

        private let words: Words
        private let used = Guarded(0)
        private let liveCount: Guarded<Int>

        static func newMemory() -> Words { Words(count: size / 8, isDense: true) }

        init(_ words: consuming Words, countedIn liveCount: Guarded<Int>) {
            self.words = words
            self.liveCount = liveCount
            liveCount.withLock { $0 += 1 }
        }

        deinit { liveCount.withLock { $0 -= 1 } }

        private var bytes: UnsafeMutableRawBufferPointer { UnsafeMutableRawBufferPointer(words[0..<words.count]) }

        func take(_ count: Int) -> Allocation? {
            used.withLock { used in
                guard used + count <= Self.size else { return nil }
                used += count
                return Allocation(bytes: .init(rebasing: bytes[used - count..<used]), slab: self)
            }
        }

        /// Only the newest piece can be used again.
        func giveBack(_ piece: UnsafeMutableRawBufferPointer) {
            used.withLock {
                if bytes.baseAddress?.advanced(by: $0 - piece.count) == piece.baseAddress { $0 -= piece.count }
            }
        }
    }

    private let current = Guarded<Slab?>(nil)
    private let spare = Guarded<Words?>(nil)
    private let liveCount = Guarded(0)
    private let byteLimit: Int

    /// One small piece keeps its whole slab alive. So past `byteLimit` of slabs, pieces come from the heap.
    init(byteLimit: Int) { self.byteLimit = byteLimit }

    var byteCount: Int { liveCount.withLock { $0 } * Slab.size }

    func take(_ count: Int) -> Allocation {
        guard count <= Slab.size / 8 else { return Allocation(count) }
        return current.withLock { current in
            if let piece = current?.take(count) { return piece }
            let isGrowing = current.take() != nil
            guard hasRoom else { return Allocation(count) }
            current = Slab(spare.withLock { $0.take() } ?? Slab.newMemory(), countedIn: liveCount)
            if isGrowing, hasRoom { Executor.start { [weak self] in self?.makeSpare() } }
            return current?.take(count) ?? Allocation(count)
        }
    }

    func removeAll() {
        current.withLock { $0 = nil }
        spare.withLock { $0 = nil }
    }

    private var hasRoom: Bool { byteCount + Slab.size <= byteLimit }

    /// Whoever needs a slab meanwhile waits for this one, which is sooner than making another.
    private func makeSpare() { spare.withLock { if $0 == nil { $0 = Slab.newMemory() } } }
}

/// A fixed number of bytes with one owner, from the heap or from a slab. They start with any value, at any alignment.
struct Allocation: ~Copyable {
    let bytes: UnsafeMutableRawBufferPointer
    fileprivate var slab: Slabs.Slab?

    deinit { if let slab { slab.giveBack(bytes) } else { bytes.deallocate() } }
}

extension Allocation {
    init(_ count: Int) {
        self.init(bytes: count == 0 ? .init(start: nil, count: 0) : .allocate(byteCount: count, alignment: 16))
    }
}
